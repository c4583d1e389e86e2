<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="1">
      <colorPalette>
        <paletteEntry value="0" color="#f0f0f0" alpha="255" label="none" />
        <paletteEntry value="1" color="#a6dba0" alpha="255" label="a factor is missing" />
        <paletteEntry value="2" color="#9970ab" alpha="255" label="unlike any surveyed ground" />
        <paletteEntry value="3" color="#40004b" alpha="255" label="missing and unlike" />
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>