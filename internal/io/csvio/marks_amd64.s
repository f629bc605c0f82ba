//go:build !purego

#include "textflag.h"

#define SPREAD(offset, x) \
	MOVBLZX offset(BX), AX; \
	IMULL   $0x01010101, AX; \
	MOVL    AX, x; \
	PSHUFD  $0, x, x

// MARK16 sets in r the bits of the 16 bytes at the offset.
#define MARK16(offset, r) \
	MOVOU    offset(SI), X0; \
	MOVO     X0, X1; \
	MOVO     X0, X2; \
	MOVO     X0, X3; \
	PCMPEQB  X4, X0; \
	PCMPEQB  X5, X1; \
	PCMPEQB  X6, X2; \
	PCMPEQB  X7, X3; \
	POR      X1, X0; \
	POR      X3, X2; \
	POR      X2, X0; \
	PMOVMSKB X0, r; \
	SHLQ     $offset, r

// func markWords(marks []uint64, text []byte, special *[4]byte)
TEXT ·markWords(SB), NOSPLIT, $0-56
	MOVQ marks_base+0(FP), DI
	MOVQ marks_len+8(FP), CX
	MOVQ text_base+24(FP), SI
	MOVQ special+48(FP), BX
	SPREAD(0, X4)
	SPREAD(1, X5)
	SPREAD(2, X6)
	SPREAD(3, X7)

next:
	SUBQ $1, CX
	JLT  done
	MARK16(0, R8)
	MARK16(16, R9)
	MARK16(32, R10)
	MARK16(48, R11)
	ORQ  R9, R8
	ORQ  R11, R10
	ORQ  R10, R8
	MOVQ R8, (DI)
	ADDQ $64, SI
	ADDQ $8, DI
	JMP  next

done:
	RET
