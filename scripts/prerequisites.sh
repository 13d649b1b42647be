# shellcheck shell=bash
# Sourced by the other scripts: installs what a Debian or Ubuntu machine lacks, and nothing that it has.

# Installs Debian packages, through sudo unless this is root.
debian() {
    local installed as_root=()
    installed=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed) || true
    ((installed < $#)) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "installing $*" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# Installs the packages that scripts/packages.txt lists for any of these purposes.
packages_for() {
    local names
    mapfile -t names < <(awk -v wanted=" $* " '!/^#/ && index(wanted, " " $2 " ") { print $1 }' scripts/packages.txt)
    debian "${names[@]}"
}

# Puts a Rust that is new enough on PATH. The distributions' own is too old.
rust() {
    local needed found
    PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    found=$(rustc --version 2>/dev/null | cut -d ' ' -f 2) || true
    if printf '%s\n' "$needed" "$found" | sort --version-sort --check=quiet; then
        return
    elif command -v rustup >/dev/null; then
        rustup toolchain install --profile minimal stable
        export RUSTUP_TOOLCHAIN=stable
    else
        debian ca-certificates curl
        curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
    fi
}

# Where the linters and editors are kept between runs.
tools=${BREACHPOINT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/breachpoint-tools}

# Runs one of the VS Code extension's npm scripts.
npm_in_extension() (
    cd editor-client/vscode || exit
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --silent --ignore-scripts
    npm run --silent "$@"
)

# Puts the Python packages of scripts/requirements.txt on PATH.
python_tools() {
    if ! cmp --silent scripts/requirements.txt "$tools/python/requirements.txt"; then
        debian python3-venv
        python3 -m venv --clear "$tools/python"
        "$tools/python/bin/pip" install --quiet --disable-pip-version-check --requirement scripts/requirements.txt
        cp scripts/requirements.txt "$tools/python"
    fi
    PATH=$tools/python/bin:$PATH
}

# Prints the path of $BREACHPOINT, or else of the tests' own build, whose features differ from those of `cargo build`.
breachpoint_under_test() {
    [[ -n ${BREACHPOINT:-} ]] || cargo test --locked --quiet --workspace --no-run || return
    realpath "${BREACHPOINT:-${CARGO_TARGET_DIR:-target}/debug/breachpoint}"
}
