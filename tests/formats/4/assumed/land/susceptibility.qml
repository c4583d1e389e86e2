<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="1">
      <colorPalette>
        <paletteEntry value="1" color="#fffad6" alpha="255" label="very low (relative): relative to the area" />
        <paletteEntry value="2" color="#fccf74" alpha="255" label="low (relative): relative to the area" />
        <paletteEntry value="3" color="#fa923a" alpha="255" label="moderate (relative): relative to the area" />
        <paletteEntry value="4" color="#d03423" alpha="255" label="high (relative): relative to the area" />
        <paletteEntry value="5" color="#700826" alpha="255" label="very high (relative): relative to the area" />
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>