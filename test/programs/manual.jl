# The manual's Julia code. The blocks of a page run in order, in a module and a folder of their own.
#
# `code  # = value` is also checked. A block after a line `<!-- needs ... -->` is not run here.

const ROOT = pkgdir(Offload)
const BLOCK = r"^(<!-- needs .*? -->\n)?```julia\n((?s).*?)^```"m

function run_page(path)
    scope = Module()
    blocks = [found[2] for found in eachmatch(BLOCK, read(path, String)) if found[1] === nothing]
    for block in blocks
        checked = replace(block, r"^(\S.*?) +# = (.*)$"m => s"Main.Test.@test isapprox(\1, \2; rtol = 1e-3)")
        cd(() -> redirect_stdout(() -> include_string(scope, checked, basename(path)), devnull), FOLDER)
    end
    return length(blocks)
end

const FOLDER = mktempdir()
const DOCS = [joinpath(folder, file) for (folder, _, files) in walkdir(joinpath(ROOT, "docs")) for file in files]
const PAGES = [joinpath(ROOT, "README.md"); filter(endswith(".md"), DOCS)]

@test sum(run_page, PAGES) >= 20

@testset "links lead somewhere" begin
    anchor(heading) = replace(lowercase(heading), r"[^\w -]" => "", ' ' => '-')
    anchors(path) = [anchor(found[1]) for found in eachmatch(r"^#+ (.*)$"m, read(path, String))]
    prose(page) = replace(read(page, String), r"```.*?```"s => "", r"`[^`\n]*`" => "")
    for page in PAGES, (file, place) in eachmatch(r"\]\((?!https:)([^#)]*)(?:#([^)]*))?\)", prose(page))
        path = isempty(file) ? page : joinpath(dirname(page), file)
        @testset let page = page, file = file, place = place
            @test ispath(path) && (place === nothing || place in anchors(path))
        end
    end
end
