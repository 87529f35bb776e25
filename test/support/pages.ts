import axe from "axe-core";

export const PHONE = { width: 360, height: 640 };
export const DESKTOP = { width: 1200, height: 800 };

/** What axe-core finds, whatever is too small to tap, and whether the page scrolls sideways. */
async function flawsNow(page) {
  const { violations } = await page.evaluate("axe.run()");
  const layout = await page.evaluate(() => {
    const isSmall = ({ width, height }) => width > 0 && Math.min(width, height) < 43.5;
    const pressable = [...document.querySelectorAll("a, button, input, summary")];
    const small = pressable.filter((each) => isSmall(each.getBoundingClientRect()));
    const isTooWide = document.documentElement.scrollWidth > innerWidth;
    return [...small.map((each) => `too small: ${each.outerHTML}`), ...(isTooWide ? ["too wide"] : [])];
  });
  return [
    ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    ...layout,
  ];
}

/** Those of an open page, on a desktop in light and on a phone in dark, which it is left as. */
export async function flawsOf(page) {
  await page.evaluate(axe.source);
  const flaws = [];
  for (const [size, colorScheme] of [
    [DESKTOP, "light"],
    [PHONE, "dark"],
  ]) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    flaws.push(...(await flawsNow(page)));
  }
  return flaws;
}
