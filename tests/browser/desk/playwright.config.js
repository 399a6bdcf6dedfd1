// To record again: in a copy of this folder, with @playwright/test installed, run
// `CHROMIUM=$(which chromium) npx playwright test`, and keep each test's trace.zip and error stack.
module.exports = {
  testDir: "e2e",
  outputDir: "recorded",
  workers: 1,
  expect: { timeout: 1500 },
  reporter: [["json", { outputFile: "recorded/report.json" }]],
  use: {
    baseURL: "http://127.0.0.1:47311",
    actionTimeout: 6000,
    trace: { mode: "on", screenshots: false, sources: false, attachments: false },
    launchOptions: { executablePath: process.env.CHROMIUM },
  },
  webServer: { command: "npm run serve", port: 47311 },
};
