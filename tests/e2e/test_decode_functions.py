"""Prototypes: built-in ones, the user's, and the places that the calling conventions give them."""

import re

import pytest

from harness import program, tool
from native import long_double
from processes import wait_for

OWN = """\
struct mixed { weight: f64; count: int }
struct block { values: int[5] }
func spill(a: int, b: int, c: int, d: int, e: int, f: mixed, g: i64, h: f32, i: f80, j: bool,
	k: char) -> i64
func fill(first: int) -> block
"""

on_each_abi = pytest.mark.parametrize("flags", ["-m64", "-m32"])


def text_of(tracer, options, flags="-m64", **how):
    run = tracer.run(options, program("prototypes", FLAGS=flags), **how)
    assert run.status == 0
    return re.sub(r"\) += ", ") = ", run.text)


@on_each_abi
def test_library_calls_follow_their_prototypes(strata, flags):
    text = text_of(strata, "-s 64 -e lib=snprintf,fopen,strlen,ldiv", flags)
    assert text.splitlines()[:-1] == [
        'snprintf("-1 two th 4 1099511627776 6.5 0x7 8.25", 64, "%d %s %.2s %c %lld %g %#x %Lg", '
        f'-1, "two", "th", \'4\', 1099511627776, 6.5, 0x7, {long_double(8.25)}) = 38',
        'snprintf("1", 64, "%1$d", ...) = 1',
        'fopen("missing", "r") = NULL ENOENT (No such file or directory)',
        'strlen("abc") = 3',
        "ldiv(7, 2) = {quot=3, rem=1}",
    ]


@on_each_abi
def test_arguments_are_found_in_registers_and_on_the_stack(strata, folder, flags):
    (folder / "own.desc").write_text(OWN)
    text = text_of(strata, "--prototypes=own.desc -e func=spill,fill", flags)
    assert text.splitlines()[:-1] == [
        "spill(1, 2, 3, 4, 5, {weight=0.5, count=6}, 4294967296, 1.5, "
        f"{long_double(2.5)}, true, 'k') = 4294967428",
        "fill(1) = {values=[1, 2, 3, 4, 5]}",
    ]


@on_each_abi
def test_floating_results_are_shown(strata, flags):
    text = text_of(strata, "-e lib=strtof,strtod -e func=half", f"{flags} -g")
    assert text.splitlines()[:-1] == [
        'strtof("0.2", NULL) = 0.2',
        'strtod("0.1", NULL) = 0.1',
        "half(whole=0.2) = 0.1",
    ]


def test_a_result_can_depend_on_the_arguments(strata):
    assert text_of(strata, "-e lib=fcntl").splitlines()[:-1] == [
        "fcntl(-1, F_GETFL) = -1 EBADF (Bad file descriptor)",
        "fcntl(1, F_DUPFD_CLOEXEC, 90) = 90",
        "fcntl(90, F_GETFD) = FD_CLOEXEC",
    ]


def test_musls_strerror_r_returns_no_text(strata):
    run = strata.json("-e lib=strerror_r", program("prototypes", CC="musl-gcc"))
    assert [call["ret"] for call in run.calls("strerror_r")] == [0]


def test_an_own_function_does_not_borrow_a_library_prototype(strata):
    assert "dlclose(...) = 0x2a (raw)\n" in text_of(strata, "-e func=dlclose")
    [call] = strata.json("-e func=dlclose", program("prototypes")).calls("dlclose")
    assert (call["args"], call["ret"]) == (None, "0x2a")


def test_another_library_does_not_borrow_a_prototype(strata):
    run = strata.run("-e lib=compress", program("namesake"))
    assert run.lines[0] == "compress(...) = 0x2 (raw)"


def test_the_config_folder_is_read_with_a_bom_and_crlf(cli, folder):
    (folder / ".config/strata").mkdir(parents=True)
    description = b"\xef\xbb\xbf# mine\r\nfunc\tdlclose(number: int) -> int\r\n"
    (folder / ".config/strata/own.desc").write_bytes(description)
    assert "dlclose(21) = 42\n" in text_of(cli, "-e func=dlclose")


def test_a_mistake_is_located_and_nothing_runs(cli, folder):
    (folder / "own.desc").write_text("\nfunc f(name: cstring)\n")
    run = cli.raw("--prototypes=own.desc", "touch", "ran")
    assert run.status == 1
    assert run.stderr.startswith("strata: own.desc:2:14: unknown type 'cstring'; ")
    assert not (folder / "ran").exists()


def library_calls(tracer, names):
    run = tracer.run(f"-e lib={names}", program("libraries"))
    assert run.status == 0
    return [re.sub(r"0x[0-9a-f]{9,}", "ADDR", line) for line in run.lines[:-1]]


def test_libc_shows_bytes_and_only_real_errors(strata):
    assert library_calls(strata, "memc*,mmap,strtol,pthread_*,sigaddset") == [
        r'memcpy(ADDR, "a\0long row of bytes, more than -"..., 46) = ADDR',
        r'memcmp("a\0l", "a\0b", 3) = 10',
        "mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, -1, 0) = MAP_FAILED EBADF (Bad file descriptor)",
        'strtol("12 apples", [" apples"], 10) = 12',
        "pthread_mutex_trylock(ADDR) = 0",
        "pthread_mutex_trylock(ADDR) = EBUSY",
        "sigaddset([USR1], SIGUSR1) = 0",
    ]


def test_getaddrinfo_shows_what_it_found(strata):
    [call] = strata.json("-e lib=getaddrinfo", program("libraries")).calls("getaddrinfo")
    assert call["args"]["hints"]["ai_flags"] == ["AI_NUMERICHOST"]
    assert call["args"]["res"]["ai_addr"]["sin_addr"] == "127.0.0.1"


def test_libm_shows_floats_of_each_width(strata):
    assert library_calls(strata, "*@libm.so*") == [
        "pow(2, 0.5) = 1.4142135623730951",
        "sqrtf(6.25) = 2.5",
        f"lroundl({long_double(2.5)}) = 3",
        "frexp(48, [6]) = 0.75",
        "modf(1.5, [1]) = 0.5",
    ]


def test_zlib_shows_what_goes_in_and_comes_out(strata):
    packed = r'"x\1\1\f\0\363\377hello, hello\34\332\4u"'
    assert library_calls(strata, "crc32,compress2,inflate") == [
        'crc32(0, "hello", 5) = 0x3610a686',
        f'compress2({packed}, [64 => 23], "hello, hello", 12, Z_NO_COMPRESSION) = Z_OK',
        f"inflate({{next_in={packed}, avail_in=23, avail_out=64}} => "
        '{avail_in=0, output="hello, hello", total_out=12}, Z_FINISH) = Z_STREAM_END',
    ]


TLS_SERVER = """
import socket, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.pem")
listener = context.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True)
print(listener.getsockname()[1], flush=True)
client, _ = listener.accept()
client.recv(4096)
client.sendall(b"HTTP/1.0 200 OK\\r\\nContent-Length: 6\\r\\n\\r\\nsecret")
"""


def test_tls_is_shown_as_plaintext(strata, processes):
    make_certificate = "req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout - -out -"
    certificate = processes.start(tool("openssl"), *make_certificate.split()).wait().stdout
    (processes.folder / "server.pem").write_text(certificate)
    server = processes.start(tool("python3"), "-c", TLS_SERVER)
    wait_for(lambda: server.stdout.endswith("\n"), "the server's port")
    url = f"https://127.0.0.1:{server.stdout.strip()}/private"
    run = strata.run(
        "-s 99 -e lib=SSL_read,SSL_write --lib-from=libcurl.so.4", tool("curl"), "-sk", url
    )
    assert run.stdout == "secret"
    assert re.search(r'SSL_write\(0x\w+, "GET /private HTTP/1.1\\r\\nHost: ', run.text)
    assert re.search(r'SSL_read\(0x\w+, "HTTP/1.0 200 OK.*secret", \d+\) = 44\n', run.text)
