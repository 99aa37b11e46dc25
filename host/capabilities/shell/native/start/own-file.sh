# Prints the program's own copy of a file that its script sources, or else the path as it is.
absolute=$(realpath -ms -- "$1")
own=$SUBHARNESS_OWN_FILES/${absolute#"$SUBHARNESS_WORKSPACE"/}
if [ -f "$own" ]; then
  printf '%s\n' "$own"
else
  printf '%s\n' "$1"
fi
