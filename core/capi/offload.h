// Runs programs that Offload has saved, from C or C++, with no Julia.
//
// A function that can fail returns a status, and `offload_message` then says why. Threads may call one program at once,
// but not while its weights are being replaced.
#pragma once

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum {
  OFFLOAD_OK,
  OFFLOAD_THREW,           // the program ran, and threw a Julia exception
  OFFLOAD_BAD_INPUT,       // a file is missing or damaged, or a tensor does not suit the program
  OFFLOAD_OUT_OF_MEMORY,   // on the host or the device
  OFFLOAD_DEVICE_ERROR,    // a plugin or a device is missing, or it failed
  OFFLOAD_INTERNAL_ERROR,  // a bug in Offload
} offload_status;

typedef enum {
  OFFLOAD_BOOL,  // a byte, which is true unless it is 0; an output has 0 or 1
  OFFLOAD_INT8,
  OFFLOAD_INT16,
  OFFLOAD_INT32,
  OFFLOAD_INT64,
  OFFLOAD_UINT8,
  OFFLOAD_UINT16,
  OFFLOAD_UINT32,
  OFFLOAD_UINT64,
  OFFLOAD_FLOAT16,
  OFFLOAD_BFLOAT16,
  OFFLOAD_FLOAT32,
  OFFLOAD_FLOAT64,
  OFFLOAD_COMPLEX_FLOAT32,
  OFFLOAD_COMPLEX_FLOAT64,
} offload_type;

// A number or an array, named as by `offload inspect`. It has Julia's size and order: the first index varies fastest.
typedef struct {
  const char* name;
  offload_type type;
  size_t rank;
  const int64_t* dims;
  const void* data;
} offload_tensor;

typedef struct offload_program offload_program;
typedef struct offload_outputs offload_outputs;

// Why this thread's last failure came about. The text lasts until its next one.
const char* offload_message(void);

// Reads a file from `Offload.save`, and compiles it for a device such as "cpu" or "cuda:1", or for the default if that
// is null. Neither this file nor one of weights is needed once it has been read.
offload_status offload_open(const char* path, const char* device, offload_program** program);
void offload_close(offload_program* program);

// Takes weights from a safetensors file, over those that were saved with the program. A failure changes nothing.
offload_status offload_set_weights(offload_program* program, const char* path);

// The inputs that a call has to give, with no data. One whose size varies has its largest. They last as long as the
// program.
const offload_tensor* offload_list_inputs(const offload_program* program, size_t* count);

// Runs the program to its end, and leaves the inputs as they are. `seed` is for a program that draws from Julia's
// default generator.
offload_status offload_call(const offload_program* program, const offload_tensor* inputs, size_t count, uint64_t seed,
                            offload_outputs** outputs);

// The result's numbers and arrays, and then those that the call changed in its arguments. They last until released,
// whatever becomes of the program and the inputs.
const offload_tensor* offload_list_outputs(const offload_outputs* outputs, size_t* count);
void offload_release(offload_outputs* outputs);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)
