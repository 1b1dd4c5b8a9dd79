# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 1

say() {
    printf '== %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

# install_packages GROUP...: installs those of scripts/packages.txt that are missing. Only this uses sudo.
install_packages() {
    local package wanted missing=() as_root=()
    mapfile -t wanted < <(IFS='|' && sed -nE "s/^([a-z]+,)*($*)(,[a-z]+)* //p" scripts/packages.txt | tr ' ' '\n')
    if ! command -v apt-get >/dev/null; then
        say "not a Debian system; going on in the hope that it has the likes of: ${wanted[*]}"
        return
    fi
    for package in "${wanted[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "packages are missing. As root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing ${missing[*]}"
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y \
        --no-install-recommends "${missing[@]}" >/dev/null
}

# npm_into_cache NAME PACKAGE@VERSION...: installs them into that folder of the cache, unless they are there.
npm_into_cache() {
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/ticktrail/$1
    [[ -f $folder/packages && $(<"$folder/packages") == "${*:2}" ]] && return
    command -v npm >/dev/null || die "needs npm, which is in Debian's package of that name"
    mkdir -p "$folder"
    npm install --prefix "$folder" --no-audit --no-fund --ignore-scripts --save-exact "${@:2}"
    echo "${*:2}" >"$folder/packages"
}

# build FOLDER [CMAKE OPTION...]: quiet, but for warnings and errors.
build() {
    say "building in $1"
    cmake -S . -B "$@" --log-level=NOTICE >/dev/null
    local log=$1/build.log
    cmake --build "$1" --parallel "$(nproc)" >"$log" || {
        tail -n 40 "$log" >&2
        die "the build failed; all its output is in $log"
    }
}

# await WHAT COMMAND...: until the command succeeds, for up to a minute.
await() {
    local deadline=$((SECONDS + 60))
    until "${@:2}"; do
        ((SECONDS < deadline)) || die "timed out waiting for $1"
        sleep 0.05
    done
}
