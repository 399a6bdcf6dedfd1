function members() {
  return [200, ["Ines", "Oskar"]];
}

module.exports = { members };
