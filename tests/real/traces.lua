-- Calls the C library from compiled traces, and unwinds through it.
local ffi = require("ffi")
ffi.cdef("int getppid(void); long write(int, const char *, size_t); int abs(int);")
local sum = 0
for i = 1, 3000 do
	sum = sum + ffi.C.abs(-i) + tonumber(ffi.C.write(1, "", 0))
end
for i = 1, 20 do
	print(pcall(coroutine.wrap(function() error(i) end)))
end
print(sum, io.popen("echo child"):read("*a"), "done")
