// Turns a drawing into a PNG, as it stands on the screen.

/** The pixels of the file for each one of the page. */
const DENSITY = 2;

/** What the style sheet gives a drawing. An image cannot see that sheet, so each element must carry these itself. */
const STYLES = [
    ...["fill", "fill-opacity", "opacity", "shape-rendering"],
    ...["stroke", "stroke-width", "stroke-linecap", "stroke-linejoin"],
    ...["font-family", "font-size", "text-anchor", "dominant-baseline"],
];

/** The PNG in base64, on the page's background, and without the elements that match `omitted`. */
export async function snapshot(drawing: SVGSVGElement, omitted: string): Promise<string> {
    const { width, height } = drawing.getBoundingClientRect();
    const copy = drawing.cloneNode(true) as SVGSVGElement;
    const copies = copy.querySelectorAll("*");
    drawing.querySelectorAll("*").forEach((element, index) => {
        const style = getComputedStyle(element);
        for (const name of STYLES) copies[index]?.setAttribute(name, style.getPropertyValue(name));
        copies[index]?.removeAttribute("style");
    });
    for (const element of copy.querySelectorAll(omitted)) element.remove();
    copy.setAttribute("width", String(width));
    copy.setAttribute("height", String(height));

    const image = new Image();
    image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
    await image.decode();
    const canvas = document.createElement("canvas");
    canvas.width = Math.round(width * DENSITY);
    canvas.height = Math.round(height * DENSITY);
    const context = canvas.getContext("2d");
    if (!context) throw new Error("there is no memory for an image of the plot");
    context.fillStyle = getComputedStyle(document.body).backgroundColor;
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.drawImage(image, 0, 0, canvas.width, canvas.height);
    return canvas.toDataURL("image/png").replace(/^[^,]*,/, "");
}
