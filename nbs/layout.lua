-- Put each table in a box, in which it scrolls if the screen is too narrow (see theme.scss).
function Table(table)
  if FORMAT:match("html") then
    return pandoc.Div(table, { class = "table-box" })
  end
end

-- The brackets of a Markdown image hold its alt text, which Quarto would print as a caption.
function Figure(figure)
  local image = figure.content[1].content[1]
  if FORMAT:match("html") and image.t == "Image" then
    image.attributes["fig-alt"] = pandoc.utils.stringify(image.caption)
    image.caption = {}
    return pandoc.Para(image)
  end
end
