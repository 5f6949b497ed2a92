// Asks Limbwise about one op and about one program. It compiles as C and as C++.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "limbwise.h"

static void check(LimbwiseStatus status) {
  if (status != LIMBWISE_STATUS_OK) {
    fprintf(stderr, "%s\n", limbwise_last_error());
    exit(EXIT_FAILURE);
  }
}

static void show(const char *label, const LimbwiseOutcome *outcome) {
  printf("%s: i%" PRIu32 " ", label, outcome->width);
  switch (outcome->kind) {
    case LIMBWISE_KIND_VALUE: printf("0x"); break;
    case LIMBWISE_KIND_POISON: printf("poison"); break;
    case LIMBWISE_KIND_UNSPECIFIED: printf("unspecified"); break;
    case LIMBWISE_KIND_UB: printf("ub"); break;
  }
  for (size_t i = outcome->word_count; i > 0; i--) printf("%016" PRIx64, outcome->words[i - 1]);
  printf("\n");
}

int main(void) {
  const uint64_t big[] = {5, 1}, zero[] = {0}, all_ones[] = {UINT64_MAX};  // big is 2^64 + 5.
  const LimbwiseOperand by_zero[] = {{big, 2}, {zero, 1}}, small = {all_ones, 1};
  LimbwiseOutcome outcome;

  check(limbwise_eval_op("udiv", 96, 0, "llvm", by_zero, 2, &outcome, 1));
  show("llvm", &outcome);
  check(limbwise_eval_op("udiv", 96, 0, "wgsl", by_zero, 2, &outcome, 1));
  show("wgsl", &outcome);

  LimbwiseProgram *square = NULL;
  check(limbwise_program_parse(
      "define i128 @square(i128 %x) {\n"
      "  %r = mul nuw i128 %x, %x\n"
      "  ret i128 %r\n"
      "}\n",
      &square));
  check(limbwise_program_eval(square, &small, 1, &outcome, 1));
  show("small square", &outcome);
  check(limbwise_program_eval(square, &by_zero[0], 1, &outcome, 1));
  show("big square", &outcome);
  limbwise_program_free(square);

  if (limbwise_eval_op("ctpop", 64, 0, "llvm", &by_zero[0], 1, &outcome, 1) != LIMBWISE_STATUS_OK) {
    printf("error: %s\n", limbwise_last_error());
  }
  return EXIT_SUCCESS;
}
