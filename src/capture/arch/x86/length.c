/*
 * What follows an opcode is its *form*, which is one letter here:
 *
 *     .  nothing                 m  ModRM
 *     b  8 bits                  B  ModRM and 8 bits
 *     w  16 bits                 W  ModRM and 16 bits
 *     z  16 or 32 bits           Z  ModRM, and 16 or 32 bits
 *     v  16, 32 or 64 bits       D  ModRM and 32 bits
 *     e  16 and 8 bits           t  ModRM, and 8 bits if it is `test`
 *     o  an address              T  ModRM, and 16 or 32 bits if it is `test`
 *     f  a far pointer           r  a ModRM that names registers, whatever its mode
 *     j  a branch's offset       ?  it is in doubt
 */
#include "capture/arch/x86/length.h"

#include <emmintrin.h>
#include <string.h>

enum { OPCODE_VEX3 = 0xc4, OPCODE_VEX2 = 0xc5, OPCODE_EVEX = 0x62, OPCODE_XOP = 0x8f };
enum { OPCODE_REX2 = 0xd5, REX_WIDE = 8, XOP_FIRST_MAP = 8 };

/* Each line has 32 opcodes. Prefixes and escapes never get as far as these tables. */
static const char ONE_BYTE_FORMS[] = "mmmmbz..mmmmbz.?mmmmbz..mmmmbz.."
				     "mmmmbz?.mmmmbz?.mmmmbz?.mmmmbz?."
				     "................................"
				     "..mm????zZbB....bbbbbbbbbbbbbbbb"
				     "BZBBmmmmmmmmmmmm..........f....."
				     "oooo....bz......bbbbbbbbvvvvvvvv"
				     "BBw.mmBZe.w..b..mmmmbb?.mmmmmmmm"
				     "bbbbbbbbjjfb....?.??..tT......mm";

/* ud0 (ff) has a ModRM on Intel's processors, and none on AMD's. */
static const char ESCAPED_FORMS[] = "mmmm?.....?.?m.Bmmmmmmmmmmmmmmmm"
				    "rrrr????mmmmmmmm......?.????????"
				    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmmBBBBmmm.mm??mmmm"
				    "jjjjjjjjjjjjjjjjmmmmmmmmmmmmmmmm"
				    "...mBm??...mBmmmmmmmmmmmmmBmmmmm"
				    "mmBmBBBm........mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm?";

_Static_assert(sizeof ONE_BYTE_FORMS == 257 && sizeof ESCAPED_FORMS == 257, "one for each opcode");

struct prefixes {
	size_t size;
	bool has_operand_size, has_address_size, has_repne;
	bool bars_vector; /* A VEX, EVEX or XOP prefix may not follow. */
	bool is_wide;     /* By REX.W, which counts only in the last prefix. */
};

struct opcode {
	size_t size; /* With its escapes, or its vector prefix. */
	char form;
};

static struct prefixes prefixes_read(enum abi abi, const uint8_t *bytes)
{
	static const uint8_t segments[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65 };
	static const uint8_t selectors[] = { 0x66, 0xf0, 0xf2, 0xf3 };
	struct prefixes prefixes = { 0 };

	for (; prefixes.size < INSN_SIZE_MAX; prefixes.size++) {
		uint8_t byte = bytes[prefixes.size];
		bool is_rex = abi == ABI_X86_64 && (byte & 0xf0) == 0x40;

		if (is_rex || memchr(selectors, byte, sizeof selectors))
			prefixes.bars_vector = true;
		else if (byte != 0x67 && !memchr(segments, byte, sizeof segments))
			break;
		prefixes.has_operand_size |= byte == 0x66;
		prefixes.has_address_size |= byte == 0x67;
		prefixes.has_repne |= byte == 0xf2;
		prefixes.is_wide = is_rex && byte & REX_WIDE;
	}
	return prefixes;
}

/* In 32-bit code these bytes are also les, lds and bound, which take no register operand. */
static bool is_vector_prefix(enum abi abi, const uint8_t *start)
{
	if (start[0] == OPCODE_XOP)
		return (start[1] & 0x1f) >= XOP_FIRST_MAP;
	return (start[0] == OPCODE_VEX2 || start[0] == OPCODE_VEX3 || start[0] == OPCODE_EVEX) &&
	       (abi == ABI_X86_64 || start[1] >= 0xc0);
}

/*
 * `forms` has one letter for each map. Only maps whose instructions all have one form are taken,
 * besides the first, which keeps the immediates of the legacy opcodes. That leaves out APX's EVEX
 * map 4, map 7 with its 32-bit immediates, and those that are not defined yet.
 */
static char form_in_map(const char *forms, unsigned map, uint8_t opcode)
{
	if (map >= strlen(forms))
		return '?';
	if (map == 1 && forms[map] == 'm' &&
	    ((opcode & 0xfc) == 0x70 || opcode == 0xc2 || (opcode >= 0xc4 && opcode <= 0xc6)))
		return 'B';
	return forms[map];
}

static struct opcode vector_opcode(const uint8_t *start)
{
	enum { VZEROUPPER = 0x77 };

	if (start[0] == OPCODE_XOP)
		return (struct opcode){ 4, form_in_map("????????BmD", start[1] & 0x1f, start[3]) };
	if (start[0] == OPCODE_EVEX)
		return (struct opcode){ 5, form_in_map("?mmB?mm", start[1] & 7, start[4]) };

	size_t size = start[0] == OPCODE_VEX2 ? 3 : 4;
	unsigned map = start[0] == OPCODE_VEX2 ? 1 : start[1] & 0x1f;

	if (map == 1 && start[size - 1] == VZEROUPPER)
		return (struct opcode){ size, '.' };
	return (struct opcode){ size, form_in_map("?mmB", map, start[size - 1]) };
}

static struct opcode legacy_opcode(enum abi abi, const struct prefixes *prefixes,
				   const uint8_t *start)
{
	/*
	 * APX's REX2 changes what the next byte means, and brings registers that stubs don't know.
	 */
	if (start[0] == OPCODE_REX2 && abi == ABI_X86_64)
		return (struct opcode){ 1, '?' };
	if (start[0] != OPCODE_ESCAPE)
		return (struct opcode){ 1, ONE_BYTE_FORMS[start[0]] };
	if (start[1] == 0x38 || start[1] == 0x3a)
		return (struct opcode){ 3, start[1] == 0x38 ? 'm' : 'B' };
	/* With a prefix, vmread becomes AMD's extrq or insertq. */
	if (start[1] == 0x78 && (prefixes->has_operand_size || prefixes->has_repne))
		return (struct opcode){ 2, 'W' };
	return (struct opcode){ 2, ESCAPED_FORMS[start[1]] };
}

/* The size of a ModRM byte with the SIB byte and displacement that it calls for. */
static size_t operand_size(const uint8_t *modrm, bool has_16_bit_address)
{
	unsigned mode = modrm[0] >> 6, base = modrm[0] & 7;
	bool has_sib = mode != 3 && base == 4;

	if (has_16_bit_address)
		return 1 + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 6) ? 2 : 0);
	if (has_sib)
		base = modrm[1] & 7;
	return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static bool has_short_operands(const struct prefixes *prefixes)
{
	return prefixes->has_operand_size && !prefixes->is_wide;
}

static size_t immediate_size(enum abi abi, const struct prefixes *prefixes, char form,
			     uint8_t modrm)
{
	size_t full = has_short_operands(prefixes) ? 2 : 4;
	bool is_test = (modrm >> 3 & 7) < 2;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
	case 'W':
		return 2;
	case 'e':
		return 3;
	case 'D':
		return 4;
	case 'j':
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return prefixes->is_wide ? 8 : full;
	case 'f':
		return full + 2;
	case 'o':
		return abi_word_size(abi) >> prefixes->has_address_size;
	case 't':
		return is_test;
	case 'T':
		return is_test ? full : 0;
	default:
		return 0;
	}
}

struct length length_measure(enum abi abi, const uint8_t padded[LENGTH_PADDED_SIZE])
{
	const struct prefixes prefixes = prefixes_read(abi, padded);
	const uint8_t *start = padded + prefixes.size;
	struct length length = { .opcode_at = prefixes.size,
				 .is_vector = is_vector_prefix(abi, start) };
	const struct opcode opcode =
		length.is_vector ? vector_opcode(start) : legacy_opcode(abi, &prefixes, start);
	size_t end = prefixes.size + opcode.size;

	if (opcode.form == '?' || (length.is_vector && prefixes.bars_vector))
		return length;
	/* In 64-bit code, AMD's processors shorten a branch's offset, and Intel's do not. */
	if (opcode.form == 'j' && abi == ABI_X86_64 && has_short_operands(&prefixes))
		return length;
	length.size = end + immediate_size(abi, &prefixes, opcode.form, padded[end]);
	if (opcode.form == 'r') {
		length.size++;
	} else if (strchr("mBWZDtT", opcode.form)) {
		length.modrm_at = end;
		length.size +=
			operand_size(padded + end, abi == ABI_I386 && prefixes.has_address_size);
	}
	return length;
}

const uint8_t *opcode_search(const uint8_t *bytes, size_t size, uint8_t opcode)
{
	const __m128i escapes = _mm_set1_epi8(OPCODE_ESCAPE), opcodes = _mm_set1_epi8((char)opcode);
	size_t at = 0;

	for (; at + sizeof escapes < size; at += sizeof escapes) {
		__m128i firsts = _mm_loadu_si128((const void *)(bytes + at));
		__m128i seconds = _mm_loadu_si128((const void *)(bytes + at + 1));
		int found = _mm_movemask_epi8(_mm_and_si128(_mm_cmpeq_epi8(firsts, escapes),
							    _mm_cmpeq_epi8(seconds, opcodes)));

		if (found)
			return bytes + at + __builtin_ctz(found);
	}
	return memmem(bytes + at, size - at, (uint8_t[]){ OPCODE_ESCAPE, opcode }, 2);
}
