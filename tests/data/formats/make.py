"""Writes the files beside it through the programs that people use.

It needs astropy, numpy, odfpy, openpyxl, pandas, pillow, scipy, xlsxwriter and xlwt.
"""

import datetime as dt
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import xlsxwriter
import xlwt
from astropy.io import fits
from astropy.wcs import WCS
from PIL import Image
from scipy import io, sparse

os.chdir(Path(__file__).parent)
rng = np.random.default_rng(1)
t = 400 + 0.5 * np.arange(24)
b = np.round(1 + (t > 405) + 0.05 * rng.standard_normal(24), 3)
kernel = np.array([1.0, 4, 6, 3, 1])
pixels = np.round(100 + 40 * (np.arange(12) > 5) + 3 * rng.standard_normal((8, 12)))
matrix = np.triu(np.tril(rng.integers(1, 9, (24, 6)), 2), -7).astype(float)
signal = pd.DataFrame({"t": t, "b": b})
signal.to_csv("signal.csv", index=False)
np.savetxt("kernel.csv", kernel, "%g")
np.save("pixels.npy", pixels)
io.mmwrite("matrix.mtx", sparse.coo_array(matrix))


def workbooks() -> None:
    days = [dt.date(2024, 1, 1) + dt.timedelta(k) for k in range(24)]
    # As a spreadsheet program saves it, with the result of each formula.
    with xlsxwriter.Workbook("kept.xlsx") as book:
        book.add_worksheet("Empty")
        book.add_worksheet("Notes").write("A1", "Measured by the window")
        sheet = book.add_worksheet("Run 7")
        sheet.merge_range("B1:E1", "Tank level, north yard")
        sheet.merge_range("C3:D3", "Readings")
        sheet.write_row("B4", ["Day", "Level\n(m)", "Twice", "Remark"])
        date = book.add_format({"num_format": "dd/mm/yy"})
        for row, (day, value) in enumerate(zip(days, b, strict=True), start=4):
            sheet.write(row, 1, day, date)
            sheet.write(row, 2, value)
            sheet.write_formula(row, 3, f"=2*C{row + 1}", None, "#DIV/0!" if row == 9 else 2 * value)
        sheet.write_formula("C8", "=NA()", None, "#N/A")
        sheet.write("E6", 'rain, "heavy"')
        sheet.write("B30", "Total")
        sheet.write_formula("C30", "=SUM(C5:C28)", None, b.sum())
        hidden = book.add_worksheet("Lookup")
        hidden.write_column("A1", kernel)
        hidden.hide()
    level = pd.DataFrame({"Day": days, "Level (m)": np.where(np.arange(24) == 3, np.nan, b)})
    level.to_csv("kept.csv", index=False)

    for name in ["several.xlsx", "several.ods"]:
        with pd.ExcelWriter(name, engine="openpyxl" if name.endswith("x") else "odf") as writer:
            signal.to_excel(writer, sheet_name="Signal", index=False)
            pd.DataFrame(kernel).to_excel(writer, sheet_name="Kernel", index=False, header=False)
            pd.DataFrame(matrix).to_excel(writer, sheet_name="2024", index=False, header=False)
            level.to_excel(writer, sheet_name="Level", index=False)
    book = xlwt.Workbook()
    sheet = book.add_sheet("Level")
    for row, cells in enumerate([level.columns, *level.to_numpy()]):
        sheet.write(row, 0, cells[0], xlwt.easyxf(num_format_str="M/D/YY"))
        sheet.write(row, 1, None if pd.isna(cells[1]) else cells[1])
    book.save("kept.xls")

    book = openpyxl.Workbook()
    book.active.append(["stamp", "clock", "elapsed", "tiny", "formula"])
    for k in range(4):
        stamp = dt.datetime(2024, 1, 2, 23, 59, 59, 500_000) + dt.timedelta(seconds=k / 2)
        book.active.append([stamp, dt.time(9, k), dt.timedelta(hours=13 * k - 1), k * 1e-30, "=1+1"])
    book.save("cells.xlsx")
    with xlsxwriter.Workbook("placeholders.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([("t", "b"), *((k, f"=2*{k}") for k in range(4))]):
            sheet.write_row(row, 0, cells)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("vast.xlsx")


def archives() -> None:
    np.savez("columns.npz", t=t, b=b, width=0.5, by="me", settings={"gain": 2})
    np.savez_compressed("pixels.npz", np.asfortranarray(pixels.astype(">i2")))
    covariance = 0.01 * np.eye(24)
    np.savez_compressed("several.npz", A=matrix, b=b, t=t, kernel=kernel, covariance=covariance)
    for layout in ["coo", "csr", "csc", "dia"]:
        sparse.save_npz(f"{layout}.npz", sparse.coo_array(matrix).asformat(layout))
    sparse.save_npz("bsr.npz", sparse.bsr_matrix(matrix, blocksize=(2, 3)))
    blocks = dict(np.load("bsr.npz"))
    np.savez_compressed("bsr-fortran.npz", **blocks | {"data": np.asfortranarray(blocks["data"])})
    np.savez_compressed("astray.npz", **dict(np.load("csr.npz")) | {"shape": [24, 5]})
    sparse.save_npz("vast.npz", sparse.coo_array(([1.0], ([0], [0])), shape=(2**30, 2)))


def fits_files() -> None:
    sky = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 83.6, "CRVAL2": 22.0, "CRPIX1": 6.5}
    sky |= {"CRPIX2": 4.0, "CD1_1": -1e-4, "CD2_2": 1e-4, "OBJECT": "M1", "BUNIT": "adu"}
    header = fits.Header(sky)
    fits.writeto("unsigned.fits.gz", pixels.astype("u2"), header, overwrite=True, checksum=True)
    fits.writeto("degenerate.fits.gz", pixels[None, None].astype("f4"), header, overwrite=True)
    cube = fits.Header(sky | {"CTYPE3": "FREQ", "CRVAL3": 1e9, "CDELT3": 1e6, "CRPIX3": 1.0})
    fits.writeto("cube.fits.gz", np.stack([0 * pixels, pixels]), cube, overwrite=True)
    tiled = fits.CompImageHDU(pixels.astype("i2"), header, tile_shape=(3, 5))
    tiled.writeto("tiled.fits.gz", overwrite=True)
    scaled = fits.PrimaryHDU((2 * (pixels - 100)).astype("i2"))
    scaled.data[1, 2] = -999
    scaled.header.update(BSCALE=0.5, BZERO=100, BLANK=-999)
    scaled.writeto("scaled.fits", overwrite=True)
    science, errors = fits.ImageHDU(pixels, header, "SCI"), fits.ImageHDU(pixels / 40, name="ERR")
    blur = fits.ImageHDU(np.outer(kernel[1:4], kernel[:3]), name="PSF")
    fits.HDUList([fits.PrimaryHDU(), science, errors, blur]).writeto("several.fits.gz", overwrite=True)
    np.save("errors.npy", errors.data)
    np.save("psf.npy", blur.data)

    axes = {
        "RISING": {"CTYPE1": "WAVE", "CUNIT1": "nm", "CRVAL1": 401.0, "CRPIX1": 3.0, "CDELT1": 0.5},
        "FALLING": {"CRVAL1": t[-1], "CRPIX1": 1.0, "CD1_1": -0.5},
        "LOG": {"CTYPE1": "WAVE-LOG", "CUNIT1": "m", "CRVAL1": 4e-7, "CRPIX1": 2.0, "CDELT1": 1e-9},
        "IRAF": {"CRVAL1": 2.0, "CRPIX1": 1.0, "CD1_1": 0.5, "DC-FLAG": 1},
        "GRISM": {"CTYPE1": "WAVE-GRI", "CRVAL1": 1.0},
        "BARE": {},
    }
    spectra = [fits.ImageHDU(b[:: -1 if n == "FALLING" else 1], fits.Header(h), n) for n, h in axes.items()]
    np.save("logarithmic.npy", WCS(spectra[2].header).all_pix2world(np.arange(24), 0)[0])
    counts = fits.Column("counts", "J", array=np.arange(24), null=2)
    rows = [fits.Column("t", "E", "nm", array=t), fits.Column("b", "D", array=b), counts]
    cells = [fits.Column(name, "24D", array=signal[name].to_numpy()[None]) for name in signal]
    tables = [fits.BinTableHDU.from_columns(c, name=n) for n, c in {"ROWS": rows, "CELLS": cells}.items()]
    fits.HDUList([fits.PrimaryHDU(), *spectra, *tables]).writeto("spectra.fits.gz", overwrite=True)


def jpegs() -> None:
    grey = Image.fromarray(np.kron(pixels, np.ones((3, 3)))[:21, :35].astype("u1"))
    colour = Image.merge("RGB", [grey, grey.point(lambda level: level // 2), grey.point(lambda _: 90)])
    turned = Image.Exif()
    turned[0x0112] = 6
    for name, image, options in [
        ("grey", grey, {"exif": turned}),
        ("progressive", grey.convert("RGB"), {"progressive": True}),
        ("colour", colour, {}),
    ]:
        image.save(f"{name}.jpg", quality=90, **options)
        Image.open(f"{name}.jpg").save(f"{name}.png")


workbooks()
archives()
fits_files()
jpegs()
