// Lays out a document that arrives as JSON. Its strings are only ever shown, never evaluated.
#let report = json(bytes(sys.inputs.document))

#let navy = rgb("#16324f")
#let soft = rgb("#56616e")
#let wash = rgb("#f3f5f8")
#let hairline = 0.5pt + rgb("#dde2e8")
#let tones = (
  good: (rgb("#0b62a4"), rgb("#e6f1fa")),
  warn: (rgb("#8a5a00"), rgb("#fdf3d9")),
  bad: (rgb("#b03a00"), rgb("#fdece2")),
  unknown: (soft, rgb("#eceff3")),
)

#set document(title: report.title, date: none)
// The last of these fonts comes with Typst.
#set text(font: ("Liberation Sans", "Arial", "Helvetica", "Libertinus Serif"), size: 9.5pt, fill: rgb("#1b2430"), ligatures: false)
#set par(leading: 0.55em, spacing: 0.9em)
#set page(paper: "a4", margin: (x: 17mm, top: 16mm, bottom: 19mm), footer: context text(7.5pt, soft)[
  robustrec report #h(1fr) Page #counter(page).display("1 of 1", both: true)
])
#show heading.where(level: 1): it => block(above: 1.6em, below: 0.8em, sticky: true, width: 100%, inset: (bottom: 5pt), stroke: (bottom: 1pt + navy), text(13.5pt, navy, it.body))

// A long word, such as an id, may break anywhere.
#let prose(words, longest: 26) = if words.len() <= longest { words } else {
  let pieces(word) = word.text.clusters().chunks(4).map(piece => box(piece.join())).join()
  show regex("[^\\s-]{" + str(longest + 1) + ",}"): pieces
  words
}
#let subheading(words) = if words != "" { block(above: 1.3em, below: 0.65em, sticky: true, text(1.05em, navy, weight: "bold", prose(words))) }
#let small(words) = text(0.82em, soft, prose(words))

#let cell(it) = {
  let body = prose(it.text, longest: 13)
  if it.tone != "" {
    let (ink, tint) = tones.at(it.tone)
    body = box(fill: tint, radius: 2pt, inset: (x: 3pt), outset: (y: 2.5pt), text(ink, weight: "bold", body))
  }
  if it.heat != none {
    let fill = color.mix((rgb("#ee6a24"), it.heat), (rgb("#f8f6f3"), 1 - it.heat), space: rgb)
    return table.cell(fill: fill, stroke: 1pt + white)[*#body* #text(0.82em, it.note)]
  }
  if it.note == "" { body } else if it.text == "" { small(it.note) } else {
    stack(spacing: if it.tone == "" { 0.45em } else { 0.7em }, body, small(it.note))
  }
}

#let tabulate(it) = {
  let heated = it.rows.any(row => row.any(each => each.heat != none))
  let letters = it.columns.enumerate().map(((x, name)) => 3 + calc.min(if x < it.labels and it.columns.len() > 6 { 22 } else { 48 }, calc.max(
    ..name.split(" ").map(str.len),
    ..it.rows.map(row => calc.max(row.at(x).text.len(), 0.8 * row.at(x).note.len())),
  )))
  // Where room is short, figures keep to one line and words wrap.
  let crowded = letters.sum() > 115
  let widths = letters.enumerate().map(((x, count)) => {
    if x < it.labels { count * 1fr } else if heated { 17fr } else if crowded { auto } else { count * 1fr }
  })
  set text(0.86em)
  set par(leading: 0.5em)
  set table.cell(breakable: false)
  table(
    columns: widths,
    inset: (x: 4pt, y: 0.55em),
    stroke: (_, _) => (bottom: hairline),
    fill: (_, y) => if y == 0 { wash },
    align: (x, y) => (if x < it.labels { left } else if heated { center } else { right }) + (if y == 0 { bottom } else { top }),
    table.header(..it.columns.map(name => text(0.92em, soft, weight: "bold", prose(name, longest: 13)))),
    ..it.rows.flatten().map(cell),
  )
}

#let chart(it) = block(breakable: it.panels.len() > 4, above: 1.3em, {
  subheading(it.title)
  text(0.85em, it.legend.map(key => box[#box(image(bytes(key.svg), height: 0.8em)) #prose(key.name)]).join(h(1.2em, weak: true)))
  grid(columns: (1fr,) * it.across, gutter: 6pt, ..it.panels.map(panel => block(breakable: false, {
    align(center, block(below: 3pt, text(0.82em, weight: "bold", prose(panel.title))))
    image(bytes(panel.svg), width: 100%, alt: panel.title)
  })))
})

#let display(it) = if it.kind == "text" {
  if it.style == "code" {
    block(width: 100%, fill: wash, inset: 6pt, radius: 2pt, text(0.78em, font: "DejaVu Sans Mono", prose(it.text, longest: 70)))
  } else if it.style == "small" {
    block(above: 1.3em, width: 100%, inset: (top: 6pt), stroke: (top: hairline), small(it.text))
  } else { block(sticky: true, prose(it.text)) }
} else if it.kind == "callout" {
  let (ink, tint) = tones.at(it.tone)
  block(width: 100%, fill: tint, stroke: (left: 3pt + ink), inset: (x: 1.1em, y: 1em), {
    block(text(1.3em, ink, weight: "bold", prose(it.title)))
    for line in it.lines { par(prose(line)) }
  })
} else if it.kind == "tiles" {
  grid(columns: (1fr,) * it.tiles.len(), gutter: 6pt, fill: wash, inset: 0.85em, ..it.tiles.map(((figure, label)) => {
    block(below: 0.7em, text(2em, navy, weight: "bold", figure))
    small(label)
  }))
} else if it.kind == "bullets" and it.lines != () {
  subheading(it.title)
  (if it.numbered { enum } else { list })(spacing: 0.7em, ..it.lines.map(prose))
} else if it.kind == "terms" {
  subheading(it.title)
  set text(0.9em)
  grid(columns: (13em, 1fr), gutter: 0.8em, ..it.terms.map(((term, meaning)) => (strong(term), prose(meaning, longest: 70))).flatten())
} else if it.kind == "table" {
  block(breakable: it.rows.len() > 16 or it.rows.flatten().any(each => each.text.len() > 80), above: 1.3em, {
    subheading(it.title)
    tabulate(it)
    if it.note != "" { block(small(it.note)) }
  })
} else if it.kind == "chart" { chart(it) }

#let front = {
  block(width: 100%, fill: navy, inset: (x: 1.3em, y: 1.3em), {
    block(below: 0.9em, text(19pt, white, weight: "bold", report.title))
    text(rgb("#c9d7e6"), prose(report.subtitle))
  })
  report.front.map(display).join()
}

// Page one takes the largest type in which it fits.
#layout(room => {
  let fits(size) = measure(text(size, front), width: room.width).height <= room.height
  let size = range(102, 62, step: -4).map(tenths => tenths * 0.1pt).find(fits)
  text(if size == none { 6.2pt } else { size }, front)
})
#pagebreak(weak: true)

#for section in report.sections {
  heading(section.title)
  section.blocks.map(display).join()
}
