#pragma once

#include "core/signature/signature.h"

namespace offload::eval {

// Here an Object is a real Julia object. Only the Host looks inside.
using signature::Effect, signature::Input, signature::Mutable, signature::Recipe, signature::Signature;
using signature::Object, signature::Objects;

}  // namespace offload::eval
