// The runs that have been started and not waited for, on all devices. Thread-safe.
#pragma once

#include <memory>

#include "core/runtime/executable.h"

namespace offload::backend {

// Waits until few enough are left for one more. Each holds memory for its results, so a loop must not run far ahead.
void make_room_in_queue();
// What the run `needs` is kept until it has ended.
void add_to_queue(runtime::Completion completion, std::shared_ptr<const void> needs);

void wait_for_queue();
// Waits for them all too. Throws the first failure that it has not thrown before, which that run's results carry too.
void synchronize();

}  // namespace offload::backend
