# shellcheck shell=bash
# What the scripts share: the Debian packages that they need, and the build. Nothing here writes
# to stdout, which belongs to the command that scripts/run traces.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)

declare -A packages=(
	[build]="gcc libc6-dev make autoconf automake pkg-config libelf-dev libdw-dev libcapstone-dev
		libseccomp-dev libzstd-dev libiberty-dev libunwind-dev liblzma-dev zlib1g-dev
		libtraceevent-dev libtracefs-dev"
	[test]="libcmocka-dev python3-pytest python3-pytest-xdist g++ gcc-12-multilib clang lld
		musl-tools rustc golang-go systemtap-sdt-dev libc6-dbg libssl-dev openssl xz-utils zstd git
		curl perl nodejs jq babeltrace2 valgrind linux-perf bash-completion zsh dwz bindfs gdb
		iproute2 strace"
	[lint]="clang-format clang-tidy shellcheck mypy mandoc"
	[cross]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
	[fuzz]="libclang-rt-dev"
	[browser]="chromium"
	[guest]="qemu-system-x86 busybox-static"
	[aarch64]="qemu-system-arm busybox-static"
	[aarch64-whole]="g++-aarch64-linux-gnu"
	[packages]="build-essential debhelper lintian"
	[portable]="debootstrap libbz2-dev"
	[cpython]="libpython3.11-testsuite"
	[programs]="ruby luajit openjdk-17-jdk-headless sqlite3 redis-server redis-tools bubblewrap
		stress-ng"
	[load]="python3 time"
	[bench]="python3 strace ltrace uftrace valgrind sqlite3 redis-server redis-tools time
		linux-perf trace-cmd git"
)

say() {
	echo "${0##*/}: $*" >&2
}

# install_packages PURPOSE...: installs what is missing of those lists.
install_packages() {
	local purpose package installed missing=() as_root=()

	# Elsewhere than on Debian and its kin, configure names what is missing.
	command -v dpkg-query >/dev/null || return 0
	installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
	for purpose; do
		for package in ${packages[$purpose]}; do
			grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
		done
	done
	((${#missing[@]})) || return 0

	if ((EUID != 0)); then
		if ! command -v sudo >/dev/null; then
			say "packages are missing; as root, run: apt-get install ${missing[*]}"
			exit 1
		fi
		as_root=(sudo)
	fi
	say "installing ${missing[*]}"
	# One broken source of packages need not stop the install.
	quietly "${as_root[@]}" apt-get update || true
	quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-install-recommends "${missing[@]}"
}

# quietly COMMAND...: shows its output only if it fails, and leaves stdin unread.
quietly() {
	local output

	output=$("$@" 2>&1 </dev/null) && return
	echo "$output" >&2
	return 1
}

# conda_tool NAME[=VERSION]: prints the path of a program that Debian 12 lacks, or fails. It comes
# from PATH, or else from conda-forge into build/tools if micromamba is installed.
conda_tool() {
	local name=${1%=*} version="" prefix=$root/build/tools/conda verb=create path

	[[ $1 == *=* ]] && version=" ${1#*=}"
	for path in "$(command -v "$name")" "$prefix/bin/$name"; do
		if [[ -x $path && $("$path" --version | sed 1q) == *"$version"* ]]; then
			echo "$path"
			return
		fi
	done
	command -v micromamba >/dev/null || return
	say "installing $1 from conda-forge into build/tools"
	[[ -d $prefix/conda-meta ]] && verb=install
	quietly micromamba "$verb" -y -p "$prefix" -c conda-forge "$1" && echo "$prefix/bin/$name"
}

# fetch_speedscope: unpacks that viewer into build/tools, or fails. Debian's npm would bring in some
# 400 packages, so it is used only where it is installed already.
fetch_speedscope() (
	local version=1.25.0 folder=$root/build/tools/speedscope

	grep -qs "\"version\": \"$version\"" "$folder/package.json" && return
	command -v npm >/dev/null || return
	say "fetching speedscope $version into build/tools"
	mkdir -p "$folder" && cd "$folder" && quietly npm pack "speedscope@$version" &&
		tar xzf "speedscope-$version.tgz" --strip-components=1
)

# build FOLDER [CONFIGURE-ARGUMENT...]: brings FOLDER/strata up to date.
build() (
	local folder=$root/$1
	shift

	mkdir -p "$folder" && cd "$folder" || return
	# Two scripts may start at once, as in a pipeline.
	exec {lock}<"$root/configure.ac" && flock "$lock" || return
	if [[ ! -f Makefile || $root/configure.ac -nt $root/configure ]]; then
		say "building ${folder#"$root"/}/strata"
		if [[ $root/configure.ac -nt $root/configure ]]; then
			quietly autoreconf -i "$root" && touch "$root/configure" || return
		fi
		quietly "$root/configure" "$@" || return
	fi
	quietly make -s -j"$(nproc)"
)
