# Turns syscalls/numbers.tbl into the constant table that desc/numbers.h declares.

# The heading of the columns names the ABIs.
/^# name / {
	for (abi_count = 0; $(abi_count + 3) != "classes"; abi_count++)
		abis[abi_count] = toupper($(abi_count + 3))
}

/^#/ || NF == 0 { next }

{
	classes = "0"
	for (i = abi_count + 2; i <= NF; i++) {
		class = toupper($i)
		sub(/^%%/, "ANY_", class)
		sub(/^%/, "", class)
		classes = classes " | CLASS_" class
	}
	for (abi = 0; abi < abi_count; abi++)
		if (split($(abi + 2), part, "/") == 2)
			rows[abi] = rows[abi] sprintf("\t\t[%d] = { \"%s\", %d, %d, %s },\n",
				part[1], $1, length($1), part[2], classes)
}

END {
	print "/* Generated from syscalls/numbers.tbl. */\n#include \"core/desc/numbers.h\"\n"
	print "const struct syscall_row syscall_rows[ABI_COUNT][SYSCALL_LIMIT] = {"
	for (abi = 0; abi < abi_count; abi++)
		printf "\t[ABI_%s] = {\n%s\t},\n", abis[abi], rows[abi]
	print "};"
}
