#!/usr/bin/env bash
# Times a 3 × 3 blur of a 720p film, between an ffmpeg that decodes H.264 and one that encodes it.
# The argument is the cgis to time. ffmpeg's own blur, and a plain copy, stand in its place for comparison.
set -euo pipefail

cgis=${1:?usage: $0 CGIS}
frames=300
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
ffmpeg=(ffmpeg -loglevel error -y)
raw=(-f rawvideo -pix_fmt rgb24 -s 1280x720)

"${ffmpeg[@]}" -f lavfi -i testsrc2=s=1280x720:r=30 -frames:v $frames -preset veryfast "$scratch/in.mp4"

measure() {
    local TIMEFORMAT=%R seconds
    seconds=$({ time "${ffmpeg[@]}" -i "$scratch/in.mp4" "${raw[@]}" - | "${@:2}" 2>/dev/null |
        "${ffmpeg[@]}" "${raw[@]}" -i - -preset veryfast "$scratch/out.mp4"; } 2>&1)
    awk -v name="$1" -v frames=$frames -v seconds="$seconds" 'BEGIN { printf "%-8s %.0f frames a second\n", name, frames / seconds }'
}

measure cgis "$cgis" run "$(dirname "$0")/film.cgis" --backend cpu --set W=1280 --set H=720 --read-frames frame=- --write-frames soft=-
measure avgblur "${ffmpeg[@]}" "${raw[@]}" -i - -vf avgblur=1 "${raw[@]}" -
measure cat cat
