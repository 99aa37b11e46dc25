#!/bin/sh
# Go believes any line that looks like a result until it has seen one with the testing package's
# own marker. Sending that first keeps a TestMain from printing results for tests that never ran.
printf '\026=== NAME  \n\026=== CONT  \n'
exec "$@"
