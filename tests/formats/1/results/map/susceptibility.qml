<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="1">
      <colorPalette>
        <paletteEntry value="1" color="#fffad6" alpha="255" label="very low" />
        <paletteEntry value="2" color="#fccf74" alpha="255" label="low" />
        <paletteEntry value="3" color="#fa923a" alpha="255" label="moderate" />
        <paletteEntry value="4" color="#d03423" alpha="255" label="high" />
        <paletteEntry value="5" color="#700826" alpha="255" label="very high" />
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>