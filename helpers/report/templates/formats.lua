-- What differs between the HTML and the PDF.
local is_pdf = FORMAT:match("typst")

local function between(before, content, after)
  local raw = pandoc.utils.type(content) == "Inlines" and pandoc.RawInline or pandoc.RawBlock
  content:insert(1, raw(is_pdf and "typst" or "html", before))
  content:insert(raw(is_pdf and "typst" or "html", after))
  return content
end

local function div(block)
  local kind = block.classes[1]
  if kind == "code" then
    return is_pdf and {} or between("<details><summary>Code</summary>", block.content, "</details>")
  elseif is_pdf and (kind == "title-page" or kind == "summary" or kind == "contents") then
    return between("#" .. kind .. "[", block.content, "]")
  elseif kind == "contents" then
    return {}
  end
end

-- Cells with nothing shown between them fold away together.
local function merged(blocks)
  local function is_code(block)
    return block and block.t == "Div" and block.classes[1] == "code"
  end
  for at = #blocks, 2, -1 do
    if is_code(blocks[at]) and is_code(blocks[at - 1]) then
      blocks[at - 1].content:extend(blocks:remove(at).content)
    end
  end
  return blocks
end

local function span(inline)
  local kind = inline.classes[1]
  if is_pdf and (kind == "title" or kind == "subtitle") then
    return between("#book-" .. kind .. "[", inline.content, "]")
  elseif not kind then
    return inline.content
  end
end

-- An output such as a DataFrame is read as a document, so that it reaches the PDF and its scripts reach neither.
local function code_block(block)
  if block.classes[1] == "html-output" then
    return pandoc.read(block.text, "html").blocks
  end
end

local function scrolling(table)
  if not is_pdf then
    return pandoc.Div(table, { class = "scrolls" })
  end
end

-- Typst reads "+ x", "1. x" or "--" as markup in places where pandoc does not escape them. A string is always text.
local function literal(word)
  if is_pdf and word.text:match("%p") then
    return pandoc.RawInline("typst", '#"' .. word.text:gsub('[\\"]', "\\%0") .. '";')
  end
end

return { { CodeBlock = code_block, Blocks = merged }, { Div = div, Span = span, Table = scrolling, Str = literal } }
