function lookUp() {
  return [503, { fault: "the national registry is away" }];
}

module.exports = { lookUp };
