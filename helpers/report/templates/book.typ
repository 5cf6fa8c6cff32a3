#let accent = rgb("#0b5a87")
#let muted = luma(85)
#let is-book = $if(book)$true$else$false$endif$
#let horizontalrule = line(length: 100%, stroke: 0.5pt + gray)
#let divider() = horizontalrule
#let anywhere(word) = word.clusters().join(box())
#let current-part = state("part", none)

#set document(title: $pagetitle$$if(pageauthor)$, author: $pageauthor$$endif$)
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 11pt, lang: "en", region: "gb")
#set par(justify: true, leading: 0.62em, spacing: 1em)
#set smartquote(enabled: false)
#set page(paper: "a4", numbering: "1", margin: 2.5cm, header: context {
  let earlier = query(heading.where(level: 1)).filter(chapter => chapter.location().page() <= here().page())
  if is-book and earlier.len() > 0 {
    let (body, place) = (earlier.last().body, earlier.last().location())
    set text(9pt, style: "italic", fill: muted)
    current-part.at(place) + h(1fr) + if place.page() < here().page() { body }
  }
})
#show link: set text(fill: accent)

#show heading: set text(fill: accent, hyphenate: false)
#show heading: set par(justify: false)
#show heading.where(level: 1): it => {
  if is-book { pagebreak(weak: true) }
  block(below: 1.1em, sticky: true, text(21pt, weight: "regular", it.body))
}
#show heading.where(level: 2): set block(above: 1.5em, below: 0.8em)
#show heading.where(level: 2): set text(12.5pt)
#show quote.where(block: true): it => block(
  width: 100%, inset: 10pt, above: 1.4em, breakable: false, fill: accent.lighten(93%), stroke: (left: 2pt + accent), it.body,
)

#show raw: set text(8.5pt)
#show raw.where(block: true): it => block(
  width: 100%, inset: 7pt, radius: 2pt, fill: if it.lang != none { luma(246) }, breakable: it.lines.len() > 14, {
    set text(7.6pt)
    set par(justify: false, leading: 0.55em, spacing: 0.55em)
    show regex("\S{70,}"): long => anywhere(long.text)
    for line in it.lines {  // one that is too long goes on below its own start
      let indent = line.text.len() - line.text.trim(" ", at: start).len()
      par(hanging-indent: (indent + 4) * 0.602em, if line.text == "" { sym.space.nobreak } else { line.body })
    }
  },
)
#let solution(body) = block(sticky: true, text(9.5pt, weight: "semibold", fill: muted)[Solution]) + body

#set figure(numbering: none)
#let caption(body, ..options) = block(..options, inset: (x: 3%), text(9.5pt, body))
#let numbered-figure(picture, words) = block(
  breakable: false, width: 100%, above: 1.4em, below: 1.5em, align(center, picture) + caption(words, above: 0.7em),
)
#let numbered-table(rows, words) = block(
  width: 100%, above: 1.4em, below: 1.5em, caption(words, below: 0.7em, sticky: true) + rows,
)
#set table(inset: (x: 0.52em, y: 0.34em), stroke: none)
#set table.hline(stroke: 0.4pt)
#show table: set text(hyphenate: false, number-width: "tabular")
#show table: set par(justify: false, leading: 0.45em)
#show table: it => block(stroke: (y: 0.8pt), inset: (y: 1.5pt), it)
#show table.cell.where(y: 0): set text(weight: "semibold")
#show table.cell.where(y: 0): set align(bottom)
#set table.cell(breakable: false)
#let fitted(letters, breakable: false, body) = {
  show figure: set block(breakable: breakable)
  set text(calc.min(9.5pt, 16cm / (0.5 * calc.max(letters, 1))))
  body
}

#let book-title(body) = text(if is-book { 32pt } else { 22pt }, fill: accent, hyphenate: false, body)
#let book-subtitle(body) = text(15pt, style: "italic", body)
#let book-author(body) = text(if is-book { 15pt } else { 12pt }, body)
#let book-part-name(body) = block(sticky: true, above: 1.4em, text(fill: muted, tracking: 0.03em, smallcaps(body)))
#let heading-block(body) = block(below: 2.2cm, body)
#let facts(body) = block(width: 100%, above: if is-book { 1.8em } else { 1em }, inset: (top: 0.9em), stroke: (top: 0.4pt + gray), {
  set align(left)
  set text(9pt, fill: luma(50))
  set par(spacing: 0.9em, leading: 0.5em)
  body
})
#let cover(body) = page(numbering: none, header: none, align(center + horizon, {
  set par(justify: false, spacing: 1.5em, leading: 0.45em)
  set text(hyphenate: false)
  body
}))
#let title-block(body) = block(below: 1.5em, { set par(justify: false, leading: 0.45em); body })
#let remember(body) = block(width: 100%, inset: 12pt, fill: accent.lighten(93%), stroke: (left: 2pt + accent), {
  set text(12pt, hyphenate: false)
  set par(justify: false)
  set enum(spacing: 1.1em)
  body
})
#let glossary(body) = block(above: 1.6em, text(10pt, fill: luma(50), body))

// A part has no page of its own: the contents and the head of each of its pages name it.
#let part(name) = {
  pagebreak(weak: true)
  current-part.update(name)
}
#let contents(_) = context if query(heading.where(level: 1)).len() > 3 {
  show outline.entry.where(level: 1): it => {
    let place = it.element.location()
    let earlier = query(heading.where(level: 1).before(place, inclusive: false))
    let name = current-part.at(place)
    if name != none and (earlier.len() == 0 or current-part.at(earlier.last().location()) != name) {
      book-part-name(name)
    }
    block(above: 0.9em, sticky: true, text(weight: "semibold", it))
  }
  heading(outlined: false)[Contents]
  show link: set text(fill: black)
  let (entries, length) = (outline(title: none, depth: 2, indent: 1em), query(heading).len())
  set text(if length < 100 { 10pt } else { 9pt })
  set par(leading: 0.52em, justify: false)
  if length < 45 { entries } else { columns(2, gutter: 6%, entries) }
}

$body$
