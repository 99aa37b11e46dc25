# Builds and vets the parts of Go's standard library that most tests use.
export GOENV=off GOPROXY=off GOTOOLCHAIN=local GOTELEMETRY=off GOFLAGS=-buildvcs=false
echo 'module standard' >go.mod
{
  echo 'package standard'
  for package in encoding/json net/http/httptest regexp testing text/template; do
    echo "import _ \"$package\""
  done
} >standard_test.go
exec go test .
