// A shared library that exports no GetPjrtApi.
