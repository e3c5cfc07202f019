"""Starts children in each way, takes signals and calls back from C, while threads make calls."""

import ctypes
import hashlib
import mmap
import os
import signal
import subprocess
import threading


def work(sums, number):
    with open(f"file-{number}", "w+b", buffering=0) as file:
        for _ in range(300):
            file.write(bytes([number]) * 100)
            with mmap.mmap(file.fileno(), 0) as view:
                sums[number] = hashlib.sha256(view).hexdigest()
    sums[number] += subprocess.check_output(["echo", str(number)], text=True)


sums, signals = {}, []
signal.signal(signal.SIGUSR1, lambda *_: signals.append(1))
threads = [threading.Thread(target=work, args=(sums, number)) for number in range(3)]
for thread in threads:
    thread.start()
for status in range(5):
    signal.raise_signal(signal.SIGUSR1)
    print(os.system(f"exit {status}"))
    print(os.waitpid(os.posix_spawn("/bin/false", ["false"], {}), 0)[1])
    print(os.waitpid(os.fork() or os._exit(status), 0)[1])
for thread in threads:
    thread.join()
numbers, pointer = (ctypes.c_int * 4)(3, 1, 4, 2), ctypes.POINTER(ctypes.c_int)
compare = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)(lambda a, b: a[0] - b[0])
ctypes.CDLL(None).qsort(numbers, 4, 4, compare)
print(sorted(sums.items()), len(signals), list(numbers), "done")
