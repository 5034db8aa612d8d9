"What the core uses of the package, by name. The core keeps a pointer to it, so it has to stay in one box."
const CALLBACKS = Ref{Any}((;
    lookup, lowered, source_lines, edge_methods, binding, global_value, describe_type, builtin_name,
    show = describe, poll, unwrapped_type, device_array = DeviceArray, device_value = DeviceValue, on_device,
    seal = SEAL, unwrap, host_copy, settle,
    new_memory, new_ref, store, shown_state, as_of,
    compile_error, device_error = DeviceError, out_of_memory, internal_error = InternalError, failure = Failure,
    input_path = InputPath, mismatch = SignatureMismatch, Saved.unfinished, Saved.string_function,
    compare_saved_type = Saved.compare_type, compare_saved_value = Saved.compare_value, saved_atom = Saved.atom_value,
    saved_exception = Saved.as_exception,
    gave_up = Primitives.GaveUp, raised = Raised,
    argument_error = ArgumentError, bounds_error = BoundsError, divide_error = DivideError,
    error_exception = ErrorException, field_error = FieldError, method_error = MethodError, type_error = TypeError,
    undef_ref_error = UndefRefError, undef_var_error = UndefVarError, rule = Rules.rule, enter,
    pack, link_home, Rules.packed_objects, Rules.from_home, Rules.refresh_from_home,
    Rules.definition_call, Rules.routine_definition, Rules.in_place_of_c,
    Derivatives.takes_shortcuts, Derivatives.special_answer, flag_type = Base.RefValue{Bool},
))
