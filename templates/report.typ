<# Every value arrives as a string literal: write #<< value >> in markup, and << value >> in code. #>
<% set several = chapters|length > 1 %>
<% macro array(cells) %>(<% for cell in cells %><< cell|signed >>, <% endfor %>)<% endmacro %>
<% macro flags(values) %>(<% for value in values %><% if value %>true<% else %>false<% endif %>, <% endfor %>)<% endmacro %>
<% macro show(items) %>
<% set row = namespace(figures=[]) %>
<% for item in items %>
<% set follows = row.figures %>
<% set row.figures = row.figures + [item.number] if item.kind == "figure" else [] %>
<% if item.kind == "paragraph" %>
#<< item.text >>
<% elif item.kind == "figure" %>
#pictured(<< array(row.figures|map("string")) >>, image(bytes(<< item.source >>), format: "svg", width: float(<< item.width >>) * 1in, alt: << item.alt >>), << item.caption >>)
<% else %>
<% set grid = item.grid %>
<% set rows = grid.rows if grid.header else grid.paired %>
#tabulated(<< grid.title >>, ruled(<< array(grid.header) >>, (
<% for row in rows %>
  << array(row) >>,
<% endfor %>
<% if grid.header %>
), << flags(grid.numeric) >>, << flags(grid.wrapped) >>),
<% elif rows[0]|length == 4 %>
), (false, true, false, true), (false,) * 4, divide: 2),
<% else %>
), (false, false), << flags(grid.wrapped) >>),
<% endif %>
<< grid.footnote >>, <% if rows|length <= (6 if follows else 12) and grid.longest <= 80 %>true<% else %>false<% endif %>)
<% endif %>

<% endfor %>
<% endmacro %>
#let (main, grey) = (rgb("#1f5f9e"), rgb("#555c64"))
#let fonts = sys.inputs.fonts.split("\n")
#set document(title: << title >>, author: << author >>, date: none)
#set page(paper: << "us-letter" if paper == "letter" else paper >>, margin: 25mm, numbering: "1")
#set text(font: ("Libertinus Serif", ..fonts), size: 11pt, lang: "en", hyphenate: false)
#set par(justify: true, leading: 0.62em, spacing: 1em)
#show heading: set block(above: 1.6em, below: 0.8em)
#show heading: set par(justify: false)
#show heading.where(level: 1): set text(size: 14pt)
#show heading.where(level: 2): set text(size: 11.5pt)
#set figure(gap: 0.7em)
#show figure: it => block(above: 1.4em, below: 1.6em, breakable: true, it)
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.caption: it => block(sticky: it.kind == table, width: 100%, align(left, text(9.5pt)[*#it.supplement #context it.counter.display().* #it.body]))
// A word too long for a column may break anywhere.
#show regex("\S{44,}"): word => word.text.clusters().join(box())
#let code(body) = text(font: ("DejaVu Sans Mono", ..fonts), size: 8pt, body)

// A table as wide as the text unless it is very narrow, in smaller type if it would not fit otherwise.
#let ruled(header, rows, flush-right, wrapped, divide: none) = layout(area => {
  let make(columns) = table(
    columns: columns, stroke: none,
    inset: (x, y) => (y: 0.36em, left: if x == 0 { 0em } else if x == divide { 2.5em } else { 1em }, right: 0em),
    align: (x, y) => if flush-right.at(x) { right } else { left },
    table.hline(stroke: 0.8pt),
    ..if header != () { (table.header(..header.map(strong), table.hline(stroke: 0.4pt)),) },
    ..rows.flatten(),
    table.hline(stroke: 0.8pt),
  )
  set par(justify: false)
  set text(9.5pt, number-width: "tabular")
  show regex("\S{26,}"): word => word.text.clusters().join(box())
  let cells = (header, ..rows).filter(row => row != ())
  context {
    let widths = wrapped.enumerate().map(((x, wraps)) => {
      let natural = calc.max(..cells.map(row => measure(strong(row.at(x))).width))
      let margin = if x == 0 { 1pt } else if x == divide { 25pt } else { 10pt }
      margin + if wraps { calc.min(natural, 160pt) } else { natural }
    })
    set text(9.5pt * calc.min(1, area.width / widths.sum()))
    if true in wrapped {  // the columns that wrap take all the spare room
      let spare = calc.max(0pt, area.width - widths.sum()) / wrapped.filter(wraps => wraps).len()
      widths = widths.zip(wrapped).map(((width, wraps)) => if wraps { width + spare } else { width })
    }
    block(width: calc.min(area.width, 5 * widths.sum()), make(widths.map(width => width / 1pt * 1fr)))
  }
})
#let tabulated(title, body, note, short) = {
  show figure: set block(breakable: not short)
  figure(kind: table, caption: title, {
    block(below: 0pt, body)
    if note != "" { block(above: 0.6em, width: 100%, align(left, text(8.5pt, fill: grey, note))) }
  })
}
// A figure that would leave a large gap at the foot of a page waits for the next, and the text goes on. Its marker
// stays behind only if there is such a gap. The writer asks which figures are <stranded>, and names them as waiting.
// `numbers` are those of the figures in a row that end with this one, which keep their order.
#let pictured(numbers, picture, caption) = context {
  let (whole, reach) = (figure(picture, caption: caption), calc.min(65mm, measure(picture).height))
  let waits = numbers.map(number => number in sys.inputs.waiting.split(" "))
  if true not in waits.slice(0, -1) {
    block(height: reach, width: 100%, below: 0pt, breakable: false, [#metadata(none) <marker>])
    v(-reach)
  }
  if true in waits { place(top + center, float: true, whole) } else {
    block(breakable: false, above: 0pt, below: 1.6em, {
      whole
      context if query(selector(<marker>).before(here())).last().location().page() < here().page() [#metadata(numbers.last()) <stranded>]
    })
  }
}
<% block style %><% endblock %>

<% block header %>
#block(below: 1.5em, par(justify: false, text(20pt, weight: "bold", << title >>)))
<% if author or date %>
#text(fill: grey)[#<< author >><% if author and date %> · <% endif %>#<< date >>]
<% endif %>
<% endblock %>

<% block findings %>
#block(width: 100%, inset: 11pt, fill: rgb("#f3f6f9"), stroke: (left: 2pt + main))[
#heading(level: 2, outlined: false, bookmarked: true)[Findings]
<% for chapter in chapters %>
<% if several %>#strong(<< chapter.lead >>) <% endif %>#<< " ".join(chapter.findings) >>

<% endfor %>
]
<% endblock %>

<% block contents %>
<% if several %>
#block(breakable: <% if chapters|length > 20 %>true<% else %>false<% endif %>, above: 2em, outline(depth: 1))
<% endif %>
<% endblock %>

<% block introduction %>
<% if introduction %>
= Introduction
<% for paragraph in introduction %>
#<< paragraph >>

<% endfor %>
<% endif %>
<% endblock %>
<% for chapter in chapters %>
<% block chapter scoped %>
<% set headed = several or chapter.title != title %>
<% if headed %>
#heading(<< (chapter.number ~ ". " if several else "") ~ chapter.title >>)
<% endif %>
<< show(chapter.opening) >>
<% for heading, items in chapter.parts.items() %>
#heading(level: <% if headed %>2<% else %>1<% endif %>, << heading >>)
<< show(items) >>
<% endfor %>
#place.flush()
<% endblock %>
<% endfor %>
<% block discussion %>
<% if discussion %>
= Discussion
<< show(closing) >>
#place.flush()
<% endif %>
<% endblock %>
#set par(justify: false, spacing: 0.85em)
#set text(size: 10pt)
<% block references %>
<% if references %>
= References
<% for reference in references %>
#par(hanging-indent: 1.5em, << reference >>)
<% endfor %>
<% endif %>
<% endblock %>

<% block provenance %>
= Reproducibility
<% for chapter in chapters %>
<% if several %>
#strong(<< chapter.number ~ ". " ~ chapter.title >>) \
<% endif %>
#code(<< chapter.provenance.call >>) \
#<< "Seed: " ~ chapter.provenance.seed ~ ". Hash of the data:" >> #code(<< chapter.provenance.data_hash >>)#"."

<% endfor %>
#<< "Written with " ~ versions ~ "." >>
<% endblock %>

<% block appendix %>
<% if appendix %>
= Appendix
<% for details in appendix %>
<% if several %>
#heading(level: 2, << details.number ~ ". " ~ details.title >>)
<% endif %>
<< show(details.items) >>
#place.flush()
<% endfor %>
<% endif %>
<% endblock %>

<% block footer %><% endblock %>
