// Ending the process while other threads are in the core.
//
// Julia does not stop its threads when one of them exits. It runs every finalizer, and then the C library destroys the
// static objects of XLA and of the core, all under the feet of a thread that is still compiling or running a program.
#pragma once

namespace offload::julia {

// For as long as it lives, this thread is in the core. Once static objects may be destroyed, its constructor does not
// return.
class Visit {
 public:
  Visit();
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();
};

// Whether Julia has begun to exit. Its finalizers then run for objects that are still in use, and must free nothing.
bool is_exiting();

}  // namespace offload::julia
