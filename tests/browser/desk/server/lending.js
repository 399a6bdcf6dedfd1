function lend(form, headers) {
  return [500, { fault: "no due date", got: form, from: headers.cookie }];
}

module.exports = { lend };
