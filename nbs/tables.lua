-- Put each table in a box, in which it scrolls if the screen is too narrow (see theme.scss).
function Table(table)
  if FORMAT:match("html") then
    return pandoc.Div(table, { class = "table-box" })
  end
end
