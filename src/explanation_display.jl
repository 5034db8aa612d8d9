# An Explanation as text and as HTML.

function summary_of(explanation::Explanation)::String
    explanation.is_whole && return "$(explanation.name) is one executable."
    sections = count(stretch -> stretch.is_offloaded, explanation.stretches)
    sections == 0 && return "Nothing in $(explanation.name) is offloaded."
    noun = sections == 1 ? "section" : "sections"
    return "$(explanation.name) has $sections $noun on the device, and Julia runs the rest."
end

function heading_of(stretch::Stretch)::String
    (; name, file, lines, runs) = stretch
    span = length(lines) == 1 ? string(first(lines)) : "$(first(lines))-$(last(lines))"
    return string(name, isempty(file) ? "" : " at $file:$span", runs === nothing || runs == 1 ? "" : ", $runs times")
end

runner_of(stretch::Stretch)::String = stretch.is_offloaded ? "device" : "Julia"

# Also what `print` and `string` give.
function Base.show(io::IO, explanation::Explanation)
    println(io, summary_of(explanation))
    width = maximum(length(label) for stretch in explanation.stretches for (label, _) in stretch.notes; init = 0)
    for stretch in explanation.stretches
        printstyled(io, "\n", rpad(runner_of(stretch), 8); color = stretch.is_offloaded ? :green : :yellow, bold = true)
        println(io, heading_of(stretch))
        for (label, text) in stretch.notes
            printstyled(io, " "^8, rpad(label, width + 2); color = :light_black)
            println(io, text)
        end
    end
end

escape_html(text::String)::String = replace(text, '&' => "&amp;", '<' => "&lt;", '>' => "&gt;", '"' => "&quot;")

function Base.show(io::IO, ::MIME"text/html", explanation::Explanation)
    cell = "style=\"text-align: left; vertical-align: top\""
    println(io, "<p>", escape_html(summary_of(explanation)), "</p>\n<table>")
    for stretch in explanation.stretches
        colour = stretch.is_offloaded ? "#2e8b57" : "#b8860b"
        print(io, "<tr><td $cell><b style=\"color: $colour\">", runner_of(stretch), "</b></td>")
        print(io, "<td $cell><code>", escape_html(heading_of(stretch)), "</code>")
        foreach(((label, text),) -> print(io, "<br><i>", label, ":</i> ", escape_html(text)), stretch.notes)
        println(io, "</td></tr>")
    end
    println(io, "</table>")
end
