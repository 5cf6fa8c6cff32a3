-- What differs between the HTML and the PDF.
local is_pdf = FORMAT:match("typst")
local stringify = pandoc.utils.stringify
local code, is_brief -- from the metadata

local function between(before, content, after)
  local raw = pandoc.utils.type(content) == "Inlines" and pandoc.RawInline or pandoc.RawBlock
  content:insert(1, raw(is_pdf and "typst" or "html", before))
  content:insert(raw(is_pdf and "typst" or "html", after))
  return content
end

local function quoted(text)
  return '"' .. text:gsub('[\\"]', "\\%0") .. '"'
end

local function escaped(text)
  return (text:gsub("[&<>\"]", function(mark) return "&#" .. mark:byte() .. ";" end))
end

-- Code ---------------------------------------------------------------------------------------------------------------

local function kind_of(block)
  return block and block.t == "Div" and block.classes[1] == "folded" and block.classes[2]
end

-- Cells of a kind with nothing shown between them fold away together.
local function merged(blocks)
  for at = #blocks, 2, -1 do
    if kind_of(blocks[at]) and kind_of(blocks[at]) == kind_of(blocks[at - 1]) then
      blocks[at - 1].content:extend(blocks:remove(at).content)
    end
  end
  return blocks
end

-- What a fold holds, judged by what its code calls and by the names that it defines.
local function gist(text)
  local names = pandoc.List()
  for line in text:gmatch("[^\n]+") do
    local defined = line:match("^def ([%w_]+)") or line:match("^class ([%w_]+)") or line:match("^([%a_][%w_, ]-) = ")
    for name in (defined or ""):gmatch("%a[%w_]*") do
      if not names:includes(name) then
        names:insert(name)
      end
    end
  end
  local shown = text:find("figure%(") and " for the figure" or text:find("table%(") and " for the table"
    or text:find("finding%(") and " for the finding" or text:find("agree%(") and " for the check"
    or text:find("say%(") and " for the text" or text:find("import ") and " to set up"
  local listed = table.concat(names, ", ", 1, math.min(#names, 3)) .. (#names > 3 and ", …" or "")
  return (shown or "") .. (#names > 0 and ": <code>" .. listed .. "</code>" or "")
end

local function folded(block)
  local kind = kind_of(block)
  local printed = code == "all" or (code == "method" and kind == "method")
  if not printed and (is_pdf or is_brief) then
    return {}
  elseif is_pdf then
    return kind == "solution" and between("#solution[", block.content, "]") or block.content
  end
  local text = ""
  block:walk({ CodeBlock = function(cell) text = text .. cell.text .. "\n" end })
  local labels = { solution = "Solution", parameters = "Parameters" }
  local label = labels[kind] or (kind == "method" and "Method" or "Code") .. gist(text)
  local opening = ('<details class="%s"%s><summary>%s</summary>'):format(kind, kind == "method" and " open" or "", label)
  return between(opening, block.content, "</details>")
end

-- An output such as a DataFrame is read as a document, so that it reaches the PDF and its scripts reach neither.
local function code_block(block)
  if block.classes[1] == "html-output" then
    return pandoc.read(block.text, "html").blocks
  end
end

-- Text that must stay on the page ------------------------------------------------------------------------------------

-- Typst reads "+ x", "1. x" or "--" as markup in places where pandoc does not escape them. A string is always text.
-- A word of more than `longest` letters may be broken anywhere.
local function literal(longest)
  return function(word)
    if utf8.len(word.text) > longest and not word.text:match("^[%d%p−\u{a0}to]+\u{a0}[%d%p−]+$") then
      return pandoc.RawInline("typst", "#anywhere(" .. quoted(word.text) .. ");")
    elseif word.text:match("%p") then
      return pandoc.RawInline("typst", "#" .. quoted(word.text) .. ";")
    end
  end
end

-- The type is made smaller until the longest word of every column fits, and very long words are broken.
local function fitted(element)
  local rows, widest = pandoc.List(element.head.rows):clone(), {}
  for _, body in ipairs(element.bodies) do
    rows:extend(body.body)
  end
  for _, row in ipairs(rows) do
    for column, cell in ipairs(row.cells) do
      for word in stringify(cell.contents):gmatch("[^ ]+") do
        widest[column] = math.max(widest[column] or 0, math.min(utf8.len(word), 18))
      end
    end
  end
  local letters = 0
  for _, width in pairs(widest) do
    letters = letters + width + 2
  end
  local opening = ("#fitted(%d, breakable: %s)["):format(letters, #rows > 16 or #stringify(element) > 1500)
  return between(opening, pandoc.Blocks({ element:walk({ Str = literal(18) }) }), "]")
end

local function scrolling(element)
  return pandoc.Div(element, { class = "scrolls", tabindex = "0" })
end

-- Equations that stand side by side may go one below the other on a narrow screen.
local function wrapping(maths)
  local pieces = pandoc.Inlines({})
  for piece in (maths.text .. "\\qquad"):gmatch("(.-)\\qquad") do
    local function count(pattern) return select(2, piece:gsub(pattern, "")) end
    if count("{") ~= count("}") or count("\\left%A") ~= count("\\right%A") or count("\\begin") ~= count("\\end") then
      return nil
    end
    pieces:insert(pandoc.Math(maths.mathtype, piece))
  end
  return #pieces > 1 and pandoc.Span(pieces, { class = "equations" }) or nil
end

-- The manuscript's named blocks --------------------------------------------------------------------------------------

local function numbered(block, kind)
  local caption = block.content:remove()
  block = block:walk({ Figure = function(figure) return figure.content end }) -- pandoc would print the alt text below it
  if is_pdf then
    local parts = between("#numbered-" .. kind .. "[", block.content, "][") .. { caption }
    return parts .. { pandoc.RawBlock("typst", "] <" .. block.identifier .. ">") }
  end
  caption = between("<figcaption>", pandoc.Blocks({ pandoc.Plain(caption.content) }), "</figcaption>")
  local parts = kind == "table" and caption .. block.content or block.content .. caption
  return between(('<figure id="%s" class="%s">'):format(block.identifier, kind), parts, "</figure>")
end

local named = pandoc.List({ "cover", "heading-block", "title-block", "facts", "remember", "glossary", "contents" })

local function div(block)
  local kind = block.classes[1] or ""
  if kind == "folded" then
    return folded(block)
  elseif kind == "check" and code == "none" and (is_pdf or is_brief) then
    return {}
  elseif kind:match("^numbered%-") then
    return numbered(block, kind:sub(10))
  elseif is_pdf and kind == "part" then
    return pandoc.RawBlock("typst", "#part(" .. quoted(stringify(block)) .. ")")
  elseif is_pdf and named:includes(kind) then
    return between("#" .. kind .. "[", block.content, "]")
  end
end

local function span(inline)
  local kind = inline.classes[1]
  if is_pdf and (kind == "title" or kind == "subtitle" or kind == "author" or kind == "part-name") then
    return between("#book-" .. kind .. "[", inline.content:walk({ Str = literal(22) }), "]")
  elseif not kind then
    return inline.content
  end
end

-- The HTML's contents: parts, their chapters, and each chapter's sections.
local function contents(blocks)
  local lines, closing = pandoc.List(), ""
  for _, block in ipairs(blocks) do
    local is_part = block.t == "Div" and block.classes[1] == "part"
    if is_part then
      lines:insert(closing .. '<li class="part">' .. escaped(stringify(block)) .. "</li>")
      closing = ""
    elseif block.t == "Header" and block.level <= 2 then
      local words = pandoc.write(pandoc.Pandoc({ pandoc.Plain(block.content) }), "plain", { wrap_text = "none" })
      local link = ('<a href="#%s">%s</a>'):format(escaped(block.identifier), escaped(words:gsub("%s+$", "")))
      if block.level == 1 then
        lines:insert(closing .. '<li class="chapter">' .. link .. "<ul>")
        closing = "</ul></li>"
      else
        lines:insert("<li>" .. link .. "</li>")
      end
    end
  end
  return pandoc.Blocks({ pandoc.RawBlock("html", "<ul>" .. table.concat(lines, "\n") .. closing .. "</ul>") })
end

function Pandoc(document)
  local meta, targets = document.meta, {}
  code, is_brief = stringify(meta.code), meta.brief
  local function note(element)
    targets["#" .. element.identifier] = true
    for _, name in ipairs({ "title", "author" }) do
      if element.classes[1] == name and not meta["page" .. name] then
        local text = stringify(element)
        meta["page" .. name] = pandoc.Inlines({ pandoc.RawInline(is_pdf and "typst" or "html", (is_pdf and quoted or escaped)(text)) })
      end
    end
  end
  local blocks = document.blocks:walk({ CodeBlock = code_block, Blocks = merged, Span = note, Div = note, Header = note })
  meta.contents = not is_pdf and contents(blocks) or nil
  blocks = blocks:walk({
    Div = div,
    Span = span,
    Table = is_pdf and fitted or scrolling,
    Math = function(maths)
      meta.maths = true
      return not is_pdf and maths.mathtype == "DisplayMath" and wrapping(maths) or nil
    end,
    -- A link to a place that is not in the document, or to a neighbouring notebook, would lead nowhere.
    Link = function(link)
      if link.target:match("^#") and not targets[link.target] or link.target:match("^[^:]*%.ipynb") then
        return link.content
      end
    end,
  })
  return pandoc.Pandoc(is_pdf and blocks:walk({ Str = literal(30) }) or blocks, meta)
end
