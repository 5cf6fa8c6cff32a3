#let accent = rgb("#0b5a87")
#let horizontalrule = line(length: 100%, stroke: 0.5pt + gray)
#let divider() = horizontalrule

#set document(title: "Predicting Ratings")
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 11pt, lang: "en", region: "gb")
#set par(justify: true, leading: 0.62em, spacing: 1em)
#set smartquote(enabled: false)
#set page(paper: "a4", margin: (x: 2.5cm, top: 2.6cm, bottom: 2.4cm), numbering: "1", header: context {
  let chapters = query(heading.where(level: 1))
  let earlier = chapters.filter(chapter => chapter.location().page() <= here().page())
  if earlier.len() > 1 and earlier.last().location().page() < here().page() {
    align(right, text(9pt, style: "italic", fill: luma(90), earlier.last().body))
  }
})

#show heading: set text(fill: accent, hyphenate: false)
#show heading: set par(justify: false)
#show heading.where(level: 1): it => pagebreak(weak: true) + block(below: 1.1em, text(21pt, weight: "regular", it.body))
#show heading.where(level: 2): set block(above: 1.5em, below: 0.8em)
#show heading.where(level: 2): set text(12.5pt)
#show raw: set text(8.5pt)
#show quote.where(block: true): it => block(
  width: 100%, inset: 10pt, above: 1.4em, breakable: false, fill: accent.lighten(93%), stroke: (left: 2pt + accent), it.body,
)

#set figure(numbering: none, gap: 0.7em)
#show figure: set block(above: 1.4em, below: 1.5em)
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.caption: it => pad(x: 3%, box(align(left, text(9.5pt, it.body))))
#set table(inset: (x: 5pt, y: 3.2pt), stroke: none)
#set table.hline(stroke: 0.4pt)
#show table: set text(9.5pt, hyphenate: false, number-width: "tabular")
#show table: set par(justify: false, leading: 0.45em)
#show table: it => block(stroke: (y: 0.8pt), inset: (y: 1.5pt), it)
#show table.cell.where(y: 0): set text(weight: "semibold")
#show table.cell.where(y: 0): set align(bottom)

#let book-title(body) = text(36pt, fill: accent, body)
#let book-subtitle(body) = text(15pt, style: "italic", body) + v(3cm)
#let title-page(body) = page(numbering: none, align(center + horizon, {
  set par(justify: false, spacing: 1.6em)
  set text(10pt, hyphenate: false)
  body
}))
// The largest type at which the findings fill no more than their one page.
#let summary(body) = layout(page => {
  let at(size) = block(width: page.width, text(size, { set par(spacing: 0.95em, leading: 0.52em); body }))
  let fitting = (11pt, 10.5pt, 10pt, 9.5pt).filter(size => measure(at(size)).height < page.height - 1.6cm)
  at(fitting.at(0, default: 9pt))
})
#let contents(_) = {
  show outline.entry.where(level: 1): set block(above: 1.1em)
  show outline.entry.where(level: 1): set text(weight: "semibold")
  heading(outlined: false)[Contents]
  set text(9.5pt)
  let entries = outline(title: none, depth: 2, indent: 1em)
  layout(page => block(height: measure(entries, width: page.width * 0.47).height / 2 + 3em, columns(2, gutter: 6%, entries)))
}

$body$
