// Calls a saved program that takes one Float32 array, and prints the elements of each Float32 output.
//
//   run_saved PROGRAM NUMBER...

#include <offload.h>
#include <stdio.h>
#include <stdlib.h>

static void fail(const char* why) {
  fprintf(stderr, "error: %s\n", why);
  exit(EXIT_FAILURE);
}

static int64_t length(const offload_tensor* tensor) {
  int64_t product = 1;
  for (size_t d = 0; d < tensor->rank; ++d) product *= tensor->dims[d];
  return product;
}

int main(int argc, char** argv) {
  if (argc < 3) fail("usage: run_saved PROGRAM NUMBER...");
  offload_program* program;
  if (offload_open(argv[1], NULL, &program) != OFFLOAD_OK) fail(offload_message());

  size_t count;
  const offload_tensor* wanted = offload_list_inputs(program, &count);
  if (count != 1 || wanted->type != OFFLOAD_FLOAT32) fail("the program does not take one Float32 array");
  if (length(wanted) != argc - 2) fail("give one number for each element of its argument");
  float numbers[argc - 2];
  for (int i = 2; i < argc; ++i) numbers[i - 2] = strtof(argv[i], NULL);
  offload_tensor input = *wanted;
  input.data = numbers;

  offload_outputs* outputs;
  if (offload_call(program, &input, 1, /*seed=*/0, &outputs) != OFFLOAD_OK) fail(offload_message());
  for (const offload_tensor* output = offload_list_outputs(outputs, &count); count > 0; --count, ++output) {
    if (output->type != OFFLOAD_FLOAT32) continue;
    printf("%s =", output->name);
    for (int64_t i = 0; i < length(output); ++i) printf(" %.9g", ((const float*)output->data)[i]);
    printf("\n");
  }

  offload_release(outputs);
  offload_close(program);
  return EXIT_SUCCESS;
}
