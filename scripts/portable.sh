# shellcheck shell=bash disable=SC2154 # Its variables are those of scripts/test.
# The checks that strata builds without warnings, and works, on other systems: linked statically, on
# musl, and in Debian's oldest and newest suites. Those are bootstrapped into build/suites, and kept;
# remove one to get it anew. What is mounted in them is mounted in a namespace that ends with the command.

triplet=$(uname -m)-linux-gnu

# Some warnings need the optimiser, which --brief goes without.
portable_options() {
	echo --enable-werror --disable-lto
	if $is_brief; then echo CFLAGS=-O0; else echo CFLAGS=-O2; fi
}

portable_folder() {
	if $is_brief; then echo "build/$1-brief"; else echo "build/$1"; fi
}

core_tests() {
	sed -n 's|^test_|tests/e2e/&|p' "tests/guest/core-$(uname -m | tr _ -).txt"
	echo tests/e2e/test_layers.py
}

# run_static NAME [CONFIGURE-ARGUMENT...]
run_static() {
	local folder options tests

	folder=$(portable_folder "$1")
	read -rd '' -a options < <(portable_options)
	mapfile -t tests < <(core_tests)
	check "build in $folder" build "$folder" --enable-static "${options[@]}" "${@:2}" || return
	STRATA=$root/$folder/strata run_counted "$folder/pytest.log" /usr/bin/python3 -B -m pytest -q \
		-n "$jobs" "${tests[@]}" tests/e2e/long_static.py "${pytest_arguments[@]}"
}

# musl_prepare FOLDER: gives musl-gcc the kernel's headers, and Debian's libraries without glibc.
musl_prepare() (
	mkdir -p "$1/include/sys" "$1/lib" && cd "$1" || return
	ln -sf /usr/include/{linux,asm-generic,capstone,elfutils,libiberty,lzma} \
		/usr/include/{dwarf,gelf,libelf,lzma,seccomp,seccomp-syscalls,zconf,zlib,zstd,zstd_errors}.h \
		"/usr/include/$triplet"/{asm,libunwind*.h} include &&
		ln -sf "/usr/include/$triplet/sys/queue.h" include/sys &&
		ln -sf "/usr/lib/$triplet"/lib{bz2,capstone,dw,elf,iberty,lzma,seccomp,z,zstd}.a \
			"/usr/lib/$triplet"/lib{traceevent,tracefs,unwind*}.a lib &&
		musl-gcc -D_GNU_SOURCE -c "$root/tests/portable/glibc_names.c"
)

run_musl() {
	local kit=$root/build/musl-libraries

	check "libraries for musl" musl_prepare "$kit" || return
	# pkg-config would name the folder of glibc's headers.
	run_static musl CC="musl-gcc -isystem $kit/include" DEPS_CFLAGS="-I$kit/include" \
		LDFLAGS="-L$kit/lib" LIBS="$kit/glibc_names.o"
}

# in_suite SUITE COMMAND...: the source is in /strata there, and this machine's /usr in /host.
in_suite() {
	# shellcheck disable=SC2016
	unshare --mount sh -ec 'mkdir -p "$1/strata" "$1/host"
		mount --bind "$1" "$1"
		mount --bind -o ro "$0" "$1/strata"
		mount --bind -o ro /usr "$1/host"
		for folder in dev proc sys; do mount --rbind "/$folder" "$1/$folder"; done
		exec chroot "$@"' "$root" "$root/build/suites/$1" \
		env -C /strata -u STRATA_TEST_PROGRAMS -u TMPDIR LC_ALL=C.UTF-8 "${@:2}"
}

# suite_bootstrap SUITE: the packages come from the mirror that apt uses here.
suite_bootstrap() {
	local folder=$root/build/suites/$1 mirror

	[[ -e $folder/.bootstrapped ]] && return
	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed 1q)
	if [[ ! $mirror ]]; then
		echo "apt knows no mirror of Debian; run apt-get update"
		return 1
	fi
	rm -rf --one-file-system "$folder" && mkdir -p "$folder/etc/dpkg/dpkg.cfg.d" &&
		echo force-unsafe-io >"$folder/etc/dpkg/dpkg.cfg.d/unsafe-io" &&
		unshare --mount debootstrap --variant=minbase "$1" "$folder" "$mirror" &&
		cp /etc/hosts /etc/resolv.conf "$folder/etc" && touch "$folder/.bootstrapped"
}

# suite_apt SUITE ARGUMENT...
suite_apt() {
	in_suite "$1" apt-get update &&
		in_suite "$1" DEBIAN_FRONTEND=noninteractive apt-get -y --no-install-recommends "${@:2}"
}

# suite_prepare SUITE PACKAGE...
suite_prepare() {
	# shellcheck disable=SC2086
	suite_bootstrap "$1" && suite_apt "$1" install ${packages[build]} libcmocka-dev systemtap-sdt-dev "${@:2}"
}

# suite_copy_source SUITE FOLDER: leaves out what autoreconf makes, as a clone does.
suite_copy_source() {
	local folder=$root/build/suites/$1/$2

	rm -rf "$folder/syscalls" && mkdir -p "$folder" &&
		cp -a configure.ac Makefile.am NEWS.md completion debian docs include man src syscalls tests "$folder"
}

# suite_build SUITE FOLDER COMPILER
suite_build() {
	local options

	read -rd '' -a options < <(portable_options)
	suite_copy_source "$1" "$2" || return
	# shellcheck disable=SC2016
	in_suite "$1" sh -ec 'cd "$0"
		[ -f Makefile ] || { autoreconf -i && ./configure "$@"; }
		make -s -k -j"$(nproc)"' "/$2" "${options[@]}" CC="$3"
}

# Debian's own way to cross-build, with no library but those that debian/control asks for.
build_arm64_package() {
	local folder=$root/build/suites/stable/package how=(-aarm64 "-Pcross,nocheck")

	suite_bootstrap stable && in_suite stable dpkg --add-architecture arm64 &&
		suite_apt stable install crossbuild-essential-arm64 &&
		suite_apt stable build-dep "${how[@]}" /strata &&
		rm -rf "$folder" && suite_copy_source stable package/strata &&
		in_suite stable DEB_BUILD_OPTIONS="nocheck ${DEB_BUILD_OPTIONS-}" \
			env -C /package/strata dpkg-buildpackage --no-sign -b "${how[@]}" &&
		dpkg-deb -x "$folder"/strata_*_arm64.deb "$folder/unpacked" &&
		check_files "$folder/unpacked/usr" vendor-completions &&
		readelf -h "$folder/unpacked/usr/bin/strata" | grep AArch64
}

# run_suite SUITE COMPILER...
# The tests need a newer Python than the oldest suite has, so this machine's runs them.
run_suite() {
	local suite=$1 compiler folder tests loaders=("/usr/lib/$triplet"/ld-linux-*)
	local python=(PYTHONHOME=/host "/host${loaders[0]#/usr}" --library-path "/host/lib/$triplet" /host/bin/python3)

	mapfile -t tests < <(core_tests)
	if ! quietly suite_prepare "$@"; then
		missing "the builds in Debian $suite, since it could not be installed"
		return
	fi
	for compiler in "${@:2}"; do
		folder=$(portable_folder "$compiler")
		check "build in $suite with $compiler" suite_build "$suite" "$folder" "$compiler" || continue
		$is_brief || check "unit tests in $suite with $compiler" \
			in_suite "$suite" make -s -j"$jobs" -C "/$folder" check VERBOSE=1
		run_counted "build/suites/$suite.log" in_suite "$suite" STRATA="/$folder/strata" \
			"${python[@]}" -B -m pytest -q "${tests[@]}" "${pytest_arguments[@]}"
	done
}

run_portable_tests() {
	need portable
	# The linker warns of each function that would load a part of glibc at run time.
	run_static static LDFLAGS=-Wl,--fatal-warnings
	run_musl
	if ((EUID != 0)) || ! unshare --mount true; then
		skip "the builds in other suites of Debian, which take root and a mount namespace"
		return
	fi
	run_suite oldoldstable gcc
	$is_brief && return
	run_suite unstable gcc clang
	check "the Debian package for arm64" build_arm64_package
}
