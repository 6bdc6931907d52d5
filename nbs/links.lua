-- Keep links true wherever the project is hosted. nbdev would point them at a GitHub address.
function Link(link)
  if link.target:find("^%./blob/") then
    return {} -- a "source" link: the page itself is the source
  end
  if FORMAT:match("html") then
    return link
  end
  if link.target:find("^%./.*%.html") then
    return link.content -- in the README, a name in the site's reference stays plain code
  end
  if link.target:find("^[%w_]+%.ipynb") then
    link.target = "nbs/" .. link.target
  end
  return link
end
