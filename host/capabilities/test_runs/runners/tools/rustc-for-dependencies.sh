#!/bin/sh
# A build of an empty stand-in must never be taken for one of the workspace's own crate.
case $CARGO_MANIFEST_DIR in
"" | "$CARGO_HOME"/*) exec "$@" ;;
*) exit 1 ;;
esac
