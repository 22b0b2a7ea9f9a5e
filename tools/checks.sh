# shellcheck shell=bash
# Source this, after setup.sh, to run checks that go on after a failure and report it at the end.

failed_checks=""

# check NAME COMMAND...
check() {
  local name=$1
  shift
  announce "$name"
  "$@" || failed_checks+="${failed_checks:+, }$name"
}

finish_checks() {
  [[ -z $failed_checks ]] || fail "these checks failed: $failed_checks"
}
