#include "tape.h"

#include <stdarg.h>
#include <string.h>

#include "fail.h"

static void put_little_endian(Tape* tape, uint32_t value, int size) {
  if (tape->length + size > kTapeCapacity) fail("the tape is full");
  for (int i = 0; i < size; ++i) tape->bytes[tape->length++] = (uint8_t)(value >> (8 * i));
}

static void put_name(Tape* tape, const char* name) {
  put_little_endian(tape, (uint32_t)strlen(name), 2);
  for (; *name != '\0'; ++name) put_little_endian(tape, (uint8_t)*name, 1);
}

static void put_float(Tape* tape, float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  put_little_endian(tape, bits, 4);
}

void tape_emit(Tape* tape, Opcode opcode, const char* kinds, ...) {
  va_list operands;
  va_start(operands, kinds);
  put_little_endian(tape, opcode, 4);
  for (; *kinds != '\0'; ++kinds) {
    if (*kinds == 't') {
      put_name(tape, va_arg(operands, const char*));
    } else if (*kinds == 'f') {
      put_float(tape, (float)va_arg(operands, double));
    } else {
      put_little_endian(tape, (uint32_t)va_arg(operands, int), *kinds == 'b' ? 1 : 4);
    }
  }
  va_end(operands);
}
