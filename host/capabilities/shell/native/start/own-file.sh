# Prints the program's own copy of a file that its script sources, or else the path as it is.
case $1 in
  /*) path=$1 ;;
  *) path=$(pwd -P)/$1 ;;
esac
# The path need not exist, and only GNU's `realpath` can tidy such a one.
absolute=
set -f
IFS=/
for name in $path; do
  case $name in
    '' | .) ;;
    ..) absolute=${absolute%/*} ;;
    *) absolute=$absolute/$name ;;
  esac
done
own=$SUBHARNESS_OWN_FILES/${absolute#"$SUBHARNESS_WORKSPACE"/}
if [ -f "$own" ]; then
  printf '%s\n' "$own"
else
  printf '%s\n' "$1"
fi
