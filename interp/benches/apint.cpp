// Times LLVM's APInt on the operands that batch.rs writes to standard input.
//
// Usage: apint OP BITS ROWS PASSES. Prints the least nanoseconds per op, and a checksum.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/ArrayRef.h"

using llvm::APInt;
using Column = std::vector<APInt>;

static Column read(unsigned bits, size_t rows) {
  Column column;
  std::vector<uint64_t> words(bits / 64);
  while (column.size() < rows) {
    if (std::fread(words.data(), 8, words.size(), stdin) != words.size()) std::exit(2);
    column.emplace_back(bits, llvm::ArrayRef(words));
  }
  return column;
}

template <typename Op> static void measure(const Column &a, const Column &b, int passes, Op op) {
  Column results = a;
  double least = 1e18;
  for (int pass = 0; pass < passes; pass++) {
    auto start = std::chrono::steady_clock::now();
    for (size_t row = 0; row < a.size(); row++) results[row] = op(a[row], b[row]);
    std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    least = std::min(least, time.count());
  }
  unsigned long long sum = 0;
  for (const APInt &result : results)
    for (unsigned word = 0; word < result.getNumWords(); word++) sum += result.getRawData()[word];
  std::printf("%f %llu\n", least / a.size(), sum);
}

int main(int count, char **arguments) {
  if (count != 5) return 2;
  std::string op = arguments[1];
  int bits = std::atoi(arguments[2]), rows = std::atoi(arguments[3]), passes = std::atoi(arguments[4]);
  Column a = read(bits, rows), b = read(bits, rows);
  if (op == "add") measure(a, b, passes, [](auto &a, auto &b) { return a + b; });
  else if (op == "mul") measure(a, b, passes, [](auto &a, auto &b) { return a * b; });
  else if (op == "udiv") measure(a, b, passes, [](auto &a, auto &b) { return a.udiv(b); });
  else if (op == "shl") measure(a, b, passes, [](auto &a, auto &b) { return a.shl(b); });
  else return 2;
}
