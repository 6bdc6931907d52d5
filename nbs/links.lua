-- Keep links true wherever the project is hosted.
function Link(link)
  if link.target:find("^[./]*blob/") then
    return {} -- nbdev's "source" link, which assumes a GitHub address
  end
  if not FORMAT:match("html") and link.target:find("^[%w_/]+%.ipynb") then
    link.target = "nbs/" .. link.target -- the README lies one folder up
  end
  return link
end

function Image(image)
  if not FORMAT:match("html") and image.src:find("^[%w_/]+%.svg") then
    image.src = "nbs/" .. image.src
  end
  return image
end
