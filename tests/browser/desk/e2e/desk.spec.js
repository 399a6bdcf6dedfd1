// Every test fails, each in its own way.
const { expect, test } = require("@playwright/test");

test("borrows", async ({ page }) => {
  await page.goto("/borrow");
  await page.getByLabel("Card").fill("card-77");
  await page.getByLabel("Word").fill("otter & fjörd");
  await page.getByRole("button", { name: "Borrow" }).click();
  await expect(page.locator("output")).toHaveText("Enjoy");
});

test("browses", async ({ page }) => {
  await page.goto("/shelf");
  await expect(page.locator("output")).toHaveText("Three books");
});

test("mocks", async ({ page }) => {
  await page.route("**/api/catalogue", (route) => route.fulfill({ status: 503 }));
  await page.goto("/shelf");
  await expect(page.locator("output")).toHaveText("Try later");
});

test("visits", async ({ page }) => {
  await page.goto("/hours");
  await page.getByRole("link", { name: "Opening hours" }).click();
});

test("owes", async ({ page }) => {
  await page.goto("/fines");
  await expect(page.locator("output")).toHaveText("Nothing owed");
});

test("snoops", async ({ request }) => {
  const reply = await request.get("/api/members", { headers: { "x-desk-key": "walnut-ferry" } });
  expect(reply.status()).toBe(403);
});

test("knocks", async ({ page }) => {
  const server = require("node:net").createServer();
  await new Promise((ready) => server.listen(47312, "127.0.0.1", ready));
  await new Promise((closed) => server.close(closed));
  await page.goto("http://127.0.0.1:47312/hours");
});
