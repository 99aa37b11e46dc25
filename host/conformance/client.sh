# A small MCP client for a case's shell line, which sources it. Answers gather in ../answers.

# Starts a server with these flags, as $server.
serve() {
  mkfifo ../requests
  # With one thread for its async work, anything that blocked that thread would stop the server.
  TOKIO_WORKER_THREADS=1 subharness mcp "$@" < ../requests > ../answers &
  server=$!
  exec 3> ../requests
  send '"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25",
    "capabilities": {}, "clientInfo": {"name": "suite", "version": "1"}}'
  await 1
  send '"method": "notifications/initialized"'
}

send() { printf '{"jsonrpc": "2.0", %s}' "$1" | tr -d '\n' >&3; echo >&3; }

# call ID PROGRAM INPUT
call() {
  send "\"id\": $1, \"method\": \"tools/call\", \"params\": {\"name\": \"$2\", \"arguments\": $3}"
}

await() { until grep -qs "\"id\":$1," ../answers; do sleep 0.01; done; }

hang_up() { exec 3>&-; wait $server; cat ../answers; }

children_of() { grep -ls "^PPid:.$1\$" /proc/[0-9]*/status | cut -d / -f 3; }

# Whether a thread of the server, or of a process that it started, is running or wants to.
is_busy() {
  for process in $server $(children_of $server); do
    grep -qs '^State:.R' /proc/$process/task/*/status && return
  done
}

# Whether it is busy at each of this many looks.
stays_busy() {
  for _ in $(seq "$1"); do
    is_busy || return
    sleep 0.1
  done
}
