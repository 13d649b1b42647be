#!/usr/bin/env bash
# Builds the release archive, the .deb and the .vsix into target/package. Each carries the server and its own Z3.
# Build on the oldest glibc that the release is to support.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."
source scripts/prerequisites.sh
packages_for build package
rust

z3_version=5.5.0.0
out=$PWD/target/package
z3=$out/z3-$z3_version
version=$(cargo pkgid -p breachpoint | sed 's/.*[#@]//')
name=breachpoint-$version-x86_64-linux

if [ ! -d "$z3" ]; then
    python3 -m pip download --quiet --no-deps --only-binary :all: --dest "$out/wheel" "z3-solver==$z3_version"
    python3 -m zipfile --extract "$out"/wheel/z3_solver-"$z3_version"-*.whl "$out/wheel"
    mv "$out/wheel/z3/lib" "$z3"
    rm -r "$out/wheel"
fi

# shellcheck disable=SC2016 # The dynamic linker expands $ORIGIN.
Z3_NO_PKG_CONFIG=1 Z3_LIBRARY_PATH_OVERRIDE=$z3 Z3_SYS_Z3_VERSION=${z3_version%.*} \
    cargo rustc --locked --release --target-dir "$out/build" -p breachpoint --bin breachpoint -- \
    -C strip=symbols -C 'link-arg=-Wl,-rpath,$ORIGIN/../lib/breachpoint'

# The archive is a prefix: it works wherever it is unpacked, and the .deb puts it at /usr.
tree=$out/$name
rm -rf "$tree" "$out/deb"
install -D "$out/build/release/breachpoint" "$tree/bin/breachpoint"
install -D -m 644 -t "$tree/lib/breachpoint" "$z3"/libz3.so.*

documents=$tree/share/doc/breachpoint
install -D -m 644 LICENSE "$documents/copyright"
install -m 644 /usr/share/doc/libz3-dev/copyright "$documents/copyright.z3"
cp -r README.md docs "$documents"

completions() {
    "$tree/bin/breachpoint" completions "$1" | install -D -m 644 /dev/stdin "$tree/share/$2"
}
completions bash bash-completion/completions/breachpoint
completions zsh zsh/vendor-completions/_breachpoint
completions fish fish/vendor_completions.d/breachpoint.fish
"$tree/bin/breachpoint" man "$tree/share/man/man1"
gzip -9n "$tree"/share/man/man1/*.1

tar --create --gzip --owner=0 --group=0 --sort=name --file "$out/$name.tar.gz" --directory "$out" "$name"

extension=editor-client/vscode
install -D "$tree/bin/breachpoint" "$extension/dist/breachpoint"
install -D -m 644 -t "$extension/lib/breachpoint" "$z3"/libz3.so.* "$documents/copyright.z3"
npm_in_extension package -- --target linux-x64 --out "$out/$name.vsix"
rm -r "$extension/dist/breachpoint" "${extension:?}/lib"

mkdir -p "$out/deb/DEBIAN"
mv "$tree" "$out/deb/usr"
glibc=$(objdump -T "$out/deb/usr/bin/breachpoint" "$out"/deb/usr/lib/breachpoint/* |
    sed -n 's/.*GLIBC_\([0-9.]*\).*/\1/p' | sort -V | tail -n 1)
cat > "$out/deb/DEBIAN/control" <<END
Package: breachpoint
Version: $version
Architecture: amd64
Maintainer: ${DEBFULLNAME:-Breachpoint} <${DEBEMAIL:-root@localhost}>
Section: devel
Priority: optional
Installed-Size: $(du -sk "$out/deb/usr" | cut -f 1)
Depends: libc6 (>= $glibc), libstdc++6, libgcc-s1, libsqlite3-0, gcc | clang, libc6-dev, binutils, gdb
Recommends: make, cmake, ninja-build, meson, autoconf, automake, libtool
Description: finds real bugs in C programs, each with an input that triggers it
 Breachpoint runs a C program concolically in a sandbox. It needs no harness
 and no special build.
END
dpkg-deb --root-owner-group --build "$out/deb" "$out/breachpoint_${version}_amd64.deb" > /dev/null
rm -r "$out/deb"

cd "$out"
sha256sum "$name.tar.gz" "$name.vsix" "breachpoint_${version}_amd64.deb" | tee SHA256SUMS
