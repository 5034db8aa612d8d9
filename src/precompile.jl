# Whatever a first compilation, call or transfer runs, so that it does not wait for Julia's compiler.

for (f, types) in (
    (lookup, (DataType, Any)), (lowered, (Method, DataType)), (edge_methods, (Core.CodeInfo,)),
    (source_lines, (Method, Core.CodeInfo)),
    (binding, (Module, Symbol)), (global_value, (Module, Symbol)), (describe_type, (DataType,)),
    (Rules.derivative_owner, (Any, Any)), (shown_state, (Any,)),
    (builtin_name, (Core.Builtin,)), (unwrapped_type, (Any,)), (poll, ()), (still_holds, (Core.SimpleVector,)),
    (new_memory, (DataType, Int)), (new_ref, (Int, Any)), (store, (Any, Int, Any)),
    (translate, (Vector{Any}, Options)), (build, (Executable,)), (free, (Executable,)),
    (try_run, (Executable, Vector{Any}, Purpose)), (run_cached, (Vector{Any}, Options)), (stats, ()),
    (run_compiled, (CacheKey, Vector{Any})),
    (run_offloaded, (Vector{Any}, Options)), (Sections.call_split, (Sections.Run, Vector{Any}, Nothing)),
    (Sections.write_piece, (Sections.Region, Tuple)),
    (ask_core, (Vector{Any}, Options, Assumptions, Bill, Vector{Any}, Int)),
    (begin_exit, ()),
    (compile, (Any, Any, Vararg{Any})), (to_device, (Any,)), (all, (typeof(still_holds), Vector{Any})),
    (parse_call, (String, Module, LineNumberNode, Tuple{Expr})), (is_dotted, (Expr,)), (fuse, (Expr, LineNumberNode)),
)
    precompile(f, types)
end

for Callable in (Program, Offloaded)
    precompile(Tuple{Callable,Any,Vararg{Any}})
end
