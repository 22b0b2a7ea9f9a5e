#!/usr/bin/env bash
# Usage: fetch_debian_package.sh source|binary "PACKAGE..." FOLDER [ARCHITECTURE]
# Puts packages' source archives, or their unpacked files, in FOLDER. It reads the system's own
# package sources into private lists, so it needs no root and changes nothing else.
set -euo pipefail
shopt -s nullglob

kind=$1 folder=$3
read -r -a packages <<<"$2"
command -v apt-get >/dev/null || exit 1
architecture=${4:-$(dpkg --print-architecture)}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/sources" "$scratch/lists/partial" "$folder"

if [[ $kind == source ]]; then type=deb-src; else type=deb; fi
for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
  [[ -r $file ]] || continue
  sed -E "/^deb-src /d; s/^deb /$type /; s/^Types:.*/Types: $type/" "$file" \
    >"$scratch/sources/${file##*/}"
done

private_apt_get() {
  apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$scratch/sources" \
    -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" \
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" \
    -o "APT::Sandbox::User=$(id -un)" "$@"
}

# Third-party archives often have no sources. If the one that matters failed, the next step says so.
private_apt_get update 2>/dev/null || true
if [[ $kind == source ]]; then
  (cd "$folder" && private_apt_get source --download-only "${packages[@]}" >/dev/null)
else
  (cd "$scratch" && private_apt_get download "${packages[@]}")
  for archive in "$scratch"/*.deb; do dpkg-deb --extract "$archive" "$folder"; done
fi
