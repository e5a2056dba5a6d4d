#!/usr/bin/env bash
# Does what a newcomer does: runs the example in this checkout, then installs the package elsewhere,
# from a tarball and from a git URL (which holds only what is committed). Needs the npm registry.
set -euo pipefail
repository="$(cd "$(dirname "$0")/../.." && pwd)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

fail() { echo "check-install: $1" >&2; exit 1; }
is_type() { [ "$(ffprobe -v error -show_entries stream=codec_name -of csv=p=0 "$1")" = "$2" ] || fail "$1 is not $2"; }

cd "$repository"
npm start
[ "$(npm start 2>&1 | grep -c cached)" -ge 3 ] || fail 'the second "npm start" did not report three hits'
is_type out/illustration.png png
is_type out/narration.wav pcm_s16le
is_type out/theme.wav pcm_s16le

tarball="$scratch/$(npm pack --silent --pack-destination "$scratch" | tail -n 1)"

for source in "$tarball" "git+file://$repository"; do
  cd "$(mktemp -d -p "$scratch")"
  echo '{ "name": "newcomer", "private": true, "type": "module" }' >package.json
  npm install --no-audit --no-fund "$source" typescript@6 @types/node@20
  npx mediawire init
  npx mediawire image 'a harbour at dusk' --out a.png
  is_type a.png png
  npx mediawire doctor
  node --test

  cp "$repository/plugins-example/storybook/index.ts" plugin.ts
  for entry in '' /sdk /wires /http /attachments /browser /testing; do
    echo "import 'mediawire$entry';" | tee -a entries.ts >>entries.js
  done
  npx tsc --noEmit --strict --module nodenext plugin.ts
  npx tsc --noEmit --strict --module nodenext --types node entries.ts
  node entries.js
done
echo 'check-install: both installs work'
